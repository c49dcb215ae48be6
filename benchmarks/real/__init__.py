"""`ratchet` and its peers on a real model and real data."""

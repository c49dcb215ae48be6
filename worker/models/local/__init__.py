"""Models that run on this host, through llama.cpp. They need the `local` extra."""

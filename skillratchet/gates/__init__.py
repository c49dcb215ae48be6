"""Pure functions that turn scores into decisions and verdicts."""

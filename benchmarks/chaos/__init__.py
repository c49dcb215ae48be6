"""Real processes, seeded faults, and an audit of what the archive holds afterwards."""

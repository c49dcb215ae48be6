"""What the web process, the workers and the command line share."""

"""The web process: the REST API and the dashboard."""

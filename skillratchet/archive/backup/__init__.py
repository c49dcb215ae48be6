"""The whole archive as one file, for backups and for moving between databases."""

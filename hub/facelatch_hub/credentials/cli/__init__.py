"""The commands for credentials."""

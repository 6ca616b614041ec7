"""The commands for events."""

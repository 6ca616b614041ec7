"""The commands for doors."""

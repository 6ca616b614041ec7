"""The `facelatch-trainer` command."""

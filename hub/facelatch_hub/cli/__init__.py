"""The `facelatch-hub` command. Models are imported within each command, once the hub is open."""

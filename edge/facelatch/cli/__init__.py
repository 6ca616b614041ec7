"""The `facelatch` command. Heavy imports wait inside each command, so that it starts quickly."""

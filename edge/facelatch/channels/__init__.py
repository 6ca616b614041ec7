"""The ways in which two faces are compared. Each is one module behind `channel.Channel`."""

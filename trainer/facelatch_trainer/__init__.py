"""Facelatch on the workstation: simulates heads, trains the model and measures it."""

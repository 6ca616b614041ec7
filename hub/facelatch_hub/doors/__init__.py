"""Doors, their boards, their areas, and commands to them."""

"""Facelatch at the door: knows its people by the shape of their face."""

"""The REST routes for events."""

"""The REST routes for doors."""

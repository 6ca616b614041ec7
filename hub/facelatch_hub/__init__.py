"""The hub: people in one place, every door in step, and the fleet in view."""

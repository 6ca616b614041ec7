"""From people to a model."""

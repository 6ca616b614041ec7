"""From a face to its signature."""

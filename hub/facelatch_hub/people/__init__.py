"""People, from their adding to their erasure."""

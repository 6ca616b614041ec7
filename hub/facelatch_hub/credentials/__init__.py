"""Cards, PINs and faces."""

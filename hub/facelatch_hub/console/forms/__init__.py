"""What people type. The services have the last word on it."""

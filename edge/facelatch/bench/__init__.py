"""A real door on a desk: the daemon itself, with a simulated camera, lock, readers and clock."""

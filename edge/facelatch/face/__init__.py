"""From frames to a face: find, register, fuse and judge quality."""

"""Frames, from cameras, recordings, folders and meshes."""

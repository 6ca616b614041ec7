"""The papers' 3D face databases: their files, their names and their protocols."""

"""Simulated people before simulated cameras. The heads come from ICT-FaceKit."""

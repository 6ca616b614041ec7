"""A whole door with no camera, lock or broker of its own."""

from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
"""Captures of simulated people: `enroll/` and `visits/`."""

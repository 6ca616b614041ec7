"""Faults, long runs and bad input, against the real daemon and hub. See docs/campaigns.md."""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # the campaigns share the tests' rigs
os.environ.setdefault("OMP_NUM_THREADS", "1")  # a pool of threads would not survive a fork

import hub_rig  # noqa: F401 (it sets Django up, so that the hub's models can be imported)
from facelatch.arrays import use_one_core

use_one_core()  # nor would OpenCV's, and a child that tried to end it would wait for ever

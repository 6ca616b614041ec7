"""A short run of each campaign. They fork and set limits, so each has a process of its own."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from broker import program

SHORT = {
    "kill": "--kills 10",
    "soak": "--visits 500 --recognised 10 --journal-mb 0.1",
    "hub-soak": "--visits 200",
    "fuzz": "--cases 60",
    "privacy": "",
    "starve": "",
}


def run(name):
    line = [sys.executable, "-m", "campaigns", name, *SHORT[name].split()]
    return subprocess.run(line, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.fixture(scope="module")
def starving():
    """It mostly waits, so it runs beside the others."""
    program("mosquitto")
    with ThreadPoolExecutor(1) as thread:
        yield thread.submit(run, "starve")


@pytest.mark.parametrize("name", SHORT)
def test_the_campaign_passes(name, starving):
    if name == "privacy":
        program("strace")
    result = starving.result() if name == "starve" else run(name)
    assert result.returncode == 0, result.stdout + result.stderr

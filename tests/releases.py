"""The code of a release, from the history."""

import subprocess
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[1]
RELEASES = {"0.1.0": "fcd9552", "0.2.0": "8264668"}
LAST = RELEASES["0.2.0"]


def unpack(commit, folder, *paths):
    files = subprocess.run(["git", "-C", REPO, "archive", commit, *paths], capture_output=True)
    if files.returncode:
        pytest.skip("the history is missing: this needs a whole clone")
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=files.stdout, check=True)
    return folder

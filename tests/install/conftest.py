import subprocess
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def released_source(tmp_path_factory):
    """The door's code of version 0.1.0."""
    files = subprocess.run(["git", "-C", REPO, "archive", "fcd9552", "edge"], capture_output=True)
    if files.returncode:
        pytest.skip("the history is missing: this needs a whole clone")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x", "-C", folder], input=files.stdout, check=True)
    return folder / "edge"

import subprocess
import sys
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session", params=["fcd9552", "8264668"], ids=["0.1.0", "0.2.0"])
def released_python(request, tmp_path_factory):
    """A Python whose `facelatch` is a release's."""
    files = subprocess.run(
        ["git", "-C", REPO, "archive", request.param, "edge"], capture_output=True
    )
    if files.returncode:
        pytest.skip("the history is missing: this needs a whole clone")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x", "-C", folder], input=files.stdout, check=True)
    paths = f"{folder}/edge:{REPO}/systemd"
    (folder / "python").write_text(f'#!/bin/sh\nPYTHONPATH={paths} exec {sys.executable} "$@"\n')
    (folder / "python").chmod(0o755)
    return folder / "python"

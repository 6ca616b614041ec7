import sys

import pytest

from releases import RELEASES, REPO, unpack


@pytest.fixture(scope="session", params=RELEASES.values(), ids=list(RELEASES))
def released_python(request, tmp_path_factory):
    """A Python whose `facelatch` is a release's."""
    folder = unpack(request.param, tmp_path_factory.mktemp("released"), "edge")
    paths = f"{folder}/edge:{REPO}/systemd"
    (folder / "python").write_text(f'#!/bin/sh\nPYTHONPATH={paths} exec {sys.executable} "$@"\n')
    (folder / "python").chmod(0o755)
    return folder / "python"

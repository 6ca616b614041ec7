"""`sudo facelatch-hub`, with a home that belongs to another user."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from broker import program

REPO = Path(__file__).resolve().parents[2]
SERVICE, CALLER = 54_321, 54_322


@pytest.fixture
def sudo(request, tmp_path):
    """It works in a folder that is root's alone. The software is reached through open folders,
    since the service's user may not be let into those in which it lies."""
    program("setpriv")
    if os.geteuid():
        pytest.skip("this needs sudo")
    above = tempfile.TemporaryDirectory()
    request.addfinalizer(above.cleanup)
    Path(above.name).chmod(0o755)
    (home := Path(above.name, "hub")).mkdir()
    os.chown(home, SERVICE, SERVICE)
    folders = sys.base_prefix, sysconfig.get_path("purelib"), REPO
    opened = [os.open(each, os.O_RDONLY) for each in folders]
    request.addfinalizer(lambda: list(map(os.close, opened)))
    python, packages, source = (f"/proc/self/fd/{each}" for each in opened)
    environment = os.environ | {
        "FACELATCH_HUB_HOME": str(home),
        "FACELATCH_HUB_PROGRAM": str(Path(sys.executable).resolve()),
        "PYTHONHOME": python,
        "PYTHONPATH": f"{packages}:{source}/hub:{source}/edge",
        "PYTHONDONTWRITEBYTECODE": "1",
        "SUDO_UID": str(CALLER),
        "SUDO_GID": str(CALLER),
    }
    tmp_path.chmod(0o700)

    def run(*words, status=0):
        main = "import sys; sys.path.pop(0); from facelatch_hub.cli.main import main; main()"
        line = [REPO / "systemd/facelatch-hub.sh", "-c", main, *words]
        how = {"cwd": tmp_path, "env": environment, "pass_fds": opened, "text": True}
        done = subprocess.run(line, capture_output=True, stdin=subprocess.DEVNULL, **how)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    run.home = home
    return run


def test_named_files_are_opened_as_root_and_the_home_is_not(sudo, tmp_path):
    sudo("init", "--host", "hub.example")
    (tmp_path / "staff.csv").write_text("Name\nExample Person\n")
    assert "Example Person" in sudo("people", "import", "staff.csv", "--yes")
    sudo("add-door", "front")
    joining = tmp_path / "front.join"
    assert '"door":"front"' in joining.read_text() and joining.stat().st_uid == CALLER
    assert "exists" in sudo("replace-door", "front", status=2)
    assert {each.stat().st_uid for each in sudo.home.rglob("*")} == {SERVICE}

    (sudo.home / "hub.key").rename(private := tmp_path / "private")
    os.chown(private, 0, 0)
    (sudo.home / "hub.key").symlink_to(private)
    assert "Permission denied" in sudo("people", "list", status=2)
    assert sorted(each.name for each in tmp_path.iterdir()) == [
        "front.join",
        "private",
        "staff.csv",
    ]

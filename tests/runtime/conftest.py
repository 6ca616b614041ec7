import json
import shutil
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime, timezone

import pytest

from broker import Mosquitto
from facelatch.cli.main import main
from facelatch.config import Config
from facelatch.control.gallery_client import GalleryClient
from facelatch.daemon import service
from facelatch.demo import SAMPLES
from facelatch.home import Home
from fakes import FakeClock
from puppet_door import Puppet, PuppetDoor
from running_door import WIRING


@pytest.fixture
def later():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("FACELATCH_HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return Home(tmp_path / "home")


@pytest.fixture(scope="session")
def members_home(tmp_path_factory):
    from facelatch.capture.reader import read_capture
    from facelatch.control.enroller import Applicant, Enroller

    home = Home(tmp_path_factory.mktemp("members"))
    with closing(GalleryClient(home, Config())) as client:
        enroller = Enroller(client)
        for name in ("member-1", "member-2"):
            enrolment = enroller.recognizer.enrol(read_capture(SAMPLES / "enroll" / name))
            enroller.enrol(Applicant(name), enrolment)
    return home


@pytest.fixture
def members(home, members_home):
    """The home, with member-1 and member-2 enrolled."""
    shutil.copytree(members_home.folder, home.folder, dirs_exist_ok=True)
    return home


@pytest.fixture
def start(members, later, monkeypatch):
    """Start a door whose verdicts and clock are the test's."""

    def start(config=WIRING, clock=None, pins=None):
        camera = Puppet()
        monkeypatch.setattr(service, "Supervisor", lambda *_: camera)
        clock = clock or FakeClock(datetime.now(timezone.utc))
        return later.enter_context(closing(PuppetDoor(members, config, camera, clock, pins)))

    return start


@pytest.fixture
def mosquitto(tmp_path):
    """Not yet started."""
    with closing(Mosquitto(tmp_path / "broker")) as broker:
        yield broker


@pytest.fixture
def camera_sdk():
    pytest.importorskip("pyrealsense2", exc_type=ImportError)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def complaint(self):
        """Bad input gets exit 2 and exactly one line."""
        assert (self.code, self.err.count("\n")) == (2, 1), self
        return self.err


@pytest.fixture
def facelatch(home, capfd, monkeypatch):
    """The command, in this process. Unless told `ok=False`, it must succeed."""

    def run(*words, ok=True):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["facelatch", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        result = Result(ending.value.code, *capfd.readouterr())
        assert (result.code == 0) == ok, result
        return result

    return run


@pytest.fixture
def refusal(facelatch, home):
    """Run a command that must be refused and must change nothing. Returns its one line."""

    def files():
        return {path: path.read_bytes() for path in home.folder.iterdir() if path.is_file()}

    def run(*words):
        before = files()
        complaint = facelatch(*words, ok=False).complaint
        assert files() == before
        return complaint

    return run

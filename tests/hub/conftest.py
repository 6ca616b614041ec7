import sys
from contextlib import closing

import pytest

from bench_door import BenchDoor
from broker import Mosquitto
from facelatch.daemon import health
from facelatch.fleet import hub_client
from facelatch.link import uplink
from hub_rig import Rig
from postgres_server import Postgres
from wired_door import WiredDoor


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """Shorter pauses, and nothing else."""
    from facelatch_hub.sync import gaps, gateway, recorder
    from facelatch_hub.worker import threads

    for module, name, seconds in (
        (hub_client, "HEARTBEAT_S", 1.0),
        (hub_client, "LOOK_S", 0.05),
        (hub_client, "NEWS_EVERY_S", 0.05),
        (hub_client, "ASK_AGAIN_MAX_S", 1.0),
        (uplink, "RETRY_FIRST_S", 0.1),
        (uplink, "RETRY_MAX_S", 0.5),
        (gaps, "PATIENCE_S", 0.1),
        (gaps, "ASK_AGAIN_S", 1.0),
        (gateway, "LOOK_S", 0.03),
        (recorder, "ROUNDS_EVERY_S", 0.1),
        (threads, "RETRY_S", 0.1),
    ):
        monkeypatch.setattr(module, name, seconds)


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Asking for this runs a test on both."""
    if request.param == "sqlite":
        return {}
    return {"url": request.getfixturevalue("postgres").new_database()}


@pytest.fixture
def new_rig(request, tmp_path):
    def make(**config):
        if "database" in request.fixturenames:
            config.setdefault("database", request.getfixturevalue("database"))
        rig = Rig.new(tmp_path, **config)
        request.addfinalizer(rig.close)
        return rig

    return make


@pytest.fixture
def idle(new_rig):
    """A hub that is not serving."""
    return new_rig()


@pytest.fixture
def open_broker(tmp_path):
    """A site's own Mosquitto, at which a test may read and write anything."""
    with closing(Mosquitto(tmp_path / "broker")) as broker:
        yield broker.start()


@pytest.fixture
def rig(open_broker, new_rig):
    return new_rig(broker={"url": open_broker.url, "managed": False}).serve()


@pytest.fixture
def wired(request, monkeypatch):
    """Start the real daemon in a joined home, with a lock and prepared verdicts."""
    monkeypatch.setattr(health, "ROUND_S", 0.01)

    def start(home, clock=None, more=""):
        door = WiredDoor(home, clock, more)
        request.addfinalizer(door.close)
        return door

    return start


@pytest.fixture
def command(tmp_path, capfd, monkeypatch):
    """`facelatch-hub`, or with `door=` `facelatch`, in this process. Returns what it printed."""
    from facelatch.cli.main import main as at_the_door
    from facelatch_hub.cli.main import main as at_the_hub

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FACELATCH_HUB_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("FACELATCH_PASSPHRASE", "a passphrase for tests")

    def run(*words, door=None, ok=True):
        capfd.readouterr()
        home = ["--home", str(door)] if door else []
        monkeypatch.setattr(sys, "argv", ["-", *home, *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            (at_the_door if door else at_the_hub)()
        out, err = capfd.readouterr()
        assert ending.value.code == (0 if ok else 2), out + err
        assert "Traceback" not in err
        return out if ok else out + err.splitlines()[-1]

    return run


@pytest.fixture
def door_at(rig, request):
    """Start a door on the bench, with a reader and a keypad: a new one, or one in its old home."""

    def start(name="front", config='[rules]\nmode = "face-or-card"', home=None, **limits):
        if new := home is None:
            home = rig.joined_home(name, **limits)
            home.config.write_text(f"{home.config.read_text()}\n[bench]\n{config}")
        door = BenchDoor(home, running=True)
        request.addfinalizer(door.close)
        if new:
            rig.in_step(name)
        return door

    return start

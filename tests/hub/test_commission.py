"""`facelatch commission`: presets, the one question, and a replaced board."""

import io
import json
import re
from pathlib import Path

import pytest

from facelatch.bench.door import Bench
from facelatch.config import open_home
from facelatch.door import gpio
from facelatch.door.presets import PRESETS
from facelatch.fleet import board_setup
from facelatch.home import Home
from facelatch_hub.doors import board_replacement, doors
from facelatch_hub.models import AuditEntry, Board
from fakes import FakePins
from hub_rig import ADMIN
from waiting import eventually

HW = Path(__file__).resolve().parents[2] / "hw"


def restored(config):
    return board_setup.read(board_setup.describe(config))[0]


@pytest.fixture
def board(monkeypatch):
    """Be that board, with its fire relay closed."""

    def become(name):
        chip = FakePins()
        chip.levels[PRESETS[name].lines["fire"]] = False
        monkeypatch.setattr(gpio, "chips", lambda: {PRESETS[name].chip: Path("/dev/null")})
        monkeypatch.setattr(gpio, "claim", chip.claim)
        return chip

    monkeypatch.setattr("facelatch.cli.devices.connected_cameras", dict)
    return become


@pytest.fixture
def commission(command, tmp_path):
    def run(*words, at="door", join=None, ok=True):
        if join:
            (tmp_path / "front.join").write_text(join.model_dump_json())
        joining = ["--join", "front.join"] if join else []
        told = command("commission", *joining, *words, door=tmp_path / at, ok=ok)
        return open_home(tmp_path / at)[1], told

    return run


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_has_the_lines_of_its_diagram(commission, board, name):
    chip = board(name)
    config, _ = commission("--wiring", name)
    drawing = (HW / ("jetson.svg" if name == "jetson" else "raspberry-pi.svg")).read_text()
    drawn = set(map(int, re.findall(r">(\d+)<", drawing)))
    lines = [pin.line for part, pin in config.inputs.wired.items() if part != "bell"]
    assert {config.lock.line, *lines, *config.signals.wired.values()} <= drawn
    assert (len(lines), config.lock.release_level, config.camera.rotation) == (4, "high", 90)
    assert config.lock.chip in drawing and not chip.history


def test_a_fire_input_that_is_not_wired_is_refused_since_it_would_open_the_door(
    commission, board, tmp_path
):
    board("pi5").levels.clear()
    assert "--without fire" in commission("--wiring", "pi5", ok=False)[1]
    assert not (tmp_path / "door").exists()
    config, _ = commission("--wiring", "pi5", "--without", "Fire, tamper", "--reader", "wiegand")
    assert set(config.inputs.wired) == {"contact", "exit", "bell"}
    assert (config.wiegand.wired, config.rules.mode) == ({"in": (23, 24)}, "face-or-card")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--wiring jetson", "give --wiring pi4"),
        ("--wiring pi4 --without smoke", "not smoke"),
        ("--wiring pi4 --reader /dev/absent", "no /dev/absent"),
        ("--wiring pi4 --rotation 45", "rotation"),
        ("--reader wiegand", "need --wiring"),
        ("--join absent.join", "absent.join"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(commission, board, tmp_path, words, cause):
    board("pi4")
    assert cause in commission(*words.split(), ok=False)[1]
    assert not (tmp_path / "door").exists()


@pytest.mark.parametrize(
    ("typed", "flags", "allowed"),
    [
        ("y\n", [], True),
        ("\n", [], False),
        (None, [], False),
        (None, ["--hub-unlock", "yes"], True),
    ],
)
def test_unlocking_is_asked_once_and_is_off_unless_allowed(
    idle, commission, board, monkeypatch, tmp_path, typed, flags, allowed
):
    board("pi5")
    keyboard, invitation = io.StringIO(typed or "y\n"), doors.add(ADMIN, "front")
    keyboard.isatty = lambda: typed is not None
    monkeypatch.setattr("sys.stdin", keyboard)
    config, told = commission("--wiring", "pi5", *flags, join=invitation)
    assert (config.hub.allow_unlock, config.hub.allow_hold_open) == (allowed, allowed)
    assert ("May the hub" in told, "--hub-unlock yes" in told) == (bool(typed), not allowed)
    before = (tmp_path / "door/membership.db").read_bytes()
    again, told = commission("--wiring", "pi5", join=invitation)
    assert again == config and "May the hub" not in told
    assert (tmp_path / "door/membership.db").read_bytes() == before


def test_a_replacement_board_gets_the_wiring_back_but_none_of_the_hubs_liberties(
    rig, commission, board, tmp_path
):
    board("pi4")
    words = "--wiring pi4 --without tamper --reader wiegand --rotation 270 --hub-unlock yes"
    commission(*words.split(), join=doors.add(ADMIN, "front"))
    home = Home(tmp_path / "door")
    text = home.config.read_text().replace("face-or-card", "card-and-face")
    limits = "[hub]\nallow_model = false\nallow_looser_mode = true"
    home.config.write_text(text.replace("[hub]", limits).replace("[lock]", "[lock]\nrelease_s = 9"))
    old = rig.start(home)
    rig.in_step()
    old.close()
    before = open_home(home.folder)[1]

    doors.replace(ADMIN, "front")  # a file that is never used
    invitation = doors.replace(ADMIN, "front")
    board("jetson")
    assert "give --wiring jetson" in commission(at="new", join=invitation, ok=False)[1]
    board("pi5")
    config, told = commission(at="new", join=invitation)
    for name in ("lock", "inputs", "signals", "wiegand"):
        assert getattr(config, name) == getattr(before, name).model_copy(
            update={"chip": "pinctrl-rp1"}
        )
    assert (config.camera, config.rules) == (before.camera, before.rules)
    assert not (config.hub.allow_model or config.hub.allow_unlock or config.hub.allow_looser_mode)
    assert "hub.allow_looser_mode" in told
    rig.start(Home(tmp_path / "new"))
    rig.in_step()


@pytest.mark.parametrize("rewired", [False, True])
def test_what_a_board_changed_after_joining_passes_on_only_once_it_is_seen(
    rig, commission, command, board, tmp_path, rewired
):
    board("pi5")
    commission("--wiring", "pi5", "--reader", "wiegand", join=doors.add(ADMIN, "front"))
    home = Home(tmp_path / "door")
    home.config.write_text(text := home.config.read_text().replace("face-or-card", "card-and-face"))
    door = rig.start(home)
    rig.in_step()
    door.close()
    text = text.replace(
        '"card-and-face"', '"face-or-card"\nhold_open = ["daily"]\nrequire_pin = true'
    )
    home.config.write_text(text.replace("line = 22", "line = 27") if rewired else text)
    rig.start(home)
    eventually(lambda: "face-or-card" in Board.objects.get().setup)
    assert "once without" in command(
        "replace-door", "front", "--yes", "--as-reported", "--out", "a", ok=False
    )

    told = " ".join(command("replace-door", "front", "--yes", "--out", "new.join").split())
    assert "mode: card-and-face → face-or-card" in told and ("--wiring" in told) == rewired
    assert doors.get("front").inherited == {"mode": "card-and-face", "require_pin": True}
    config, _ = commission("--join", "new.join", at="new")
    expected = (None, "face") if rewired else (22, "card-and-face")
    assert (config.lock and config.lock.line, config.rules.mode) == expected

    assert "stolen" not in command("replace-door", "front", "--as-reported", "--out", "seen.join")
    config, _ = commission("--join", "seen.join", at="seen")
    assert (config.lock.line, config.rules.mode) == (27 if rewired else 22, "face-or-card")
    assert doors.get("front").inherited["hold_open"] == ["daily"]


def test_a_board_can_neither_flood_the_audit_trail_nor_stop_the_hub_with_its_setup(rig, database):
    rig.door().close()
    rig.stop()
    report = Board.objects.get().latest
    for setup in ("first", "", "a\0b", "[1]", '{"lock": {"\\u0000": "\\u001b"}}'):
        board_replacement.note_report(
            Board.objects.get(), report.model_copy(update={"setup": setup})
        )
        assert all(map(str.isprintable, board_replacement.unseen_changes(doors.get("front"))))
    assert AuditEntry.objects.filter(action="door_setup_changed").count() == 1
    assert doors.replace(ADMIN, "front").setup == ""


def test_a_join_file_cannot_set_what_belongs_to_the_board(idle, commission, board):
    board("pi5")
    setup = {
        "storage": {"key_file": "/elsewhere"},
        "camera": {"source": ["visits"]},
        "rules": {"hold_open": ["mon-sun 00:00-24:00"]},
        "bench": {},
    }
    invitation = doors.add(ADMIN, "front")
    for damaged in ("[1", "[]", '{"lock": 1}', '{"lock": {"chip": "a", "chip.b": [null]}}'):
        file = invitation.model_copy(update={"setup": damaged})
        assert "give --wiring" in commission(join=file, ok=False)[1]
    config, _ = commission(join=invitation.model_copy(update={"setup": json.dumps(setup)}))
    assert (config.storage.key_file, config.camera.source, config.bench) == (None, None, None)
    assert config.rules.hold_open == () and "mqtt" not in board_setup.describe(config)


def test_a_bench_and_a_real_door_never_share_a_home(commission, board):
    board("pi5")
    simulated = Bench(Home(Path("unused")), commission("--wiring", "bench", at="bench")[0]).config
    assert simulated.lock and not any(map(board_setup.is_wiring, restored(simulated)))
    assert "bench's home" in commission("--wiring", "pi5", at="bench", ok=False)[1]
    commission("--wiring", "pi5")
    assert "real pins" in commission("--wiring", "bench", ok=False)[1]

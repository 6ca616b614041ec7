import io

import pytest

from facelatch.capture.frame import Lens
from facelatch.config import open_home
from facelatch.door.osdp.key import KeyKeeper

DOOR, CAMERA, NO_BROKER, NO_WIRES, TIME = [""], ["", ""], [""], ["", ""], ["", ""]
LOCK = ["lock", "pinctrl-rp1", "22", "high"]
INPUTS = ["5", "high", "6", "low", "", "", ""]
NO_READERS = ["", "", ""]  # entry by face, no PIN, no exit reader
KEY = "00112233445566778899AABBCCDDEEFF"


@pytest.fixture
def setup(facelatch, monkeypatch):
    def run(*parts, ok=True):
        answers = "".join(f"{answer}\n" for part in parts for answer in part)
        monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(answers))
        result = facelatch("setup", ok=ok)
        assert keyboard.read() == "", "some answers were not asked for"
        return result

    return run


def test_the_defaults_make_a_door_that_only_recognises(setup, home):
    setup(DOOR, CAMERA, NO_BROKER, NO_WIRES, TIME, ["y"])
    config = open_home()[1]
    assert (config.door.id, config.lock, config.mqtt, config.osdp) == ("front", None, None, None)
    assert home.config.stat().st_mode & 0o077 == 0


def test_a_whole_door_is_written_and_enter_alone_then_keeps_it(setup, home, tmp_path):
    (tmp_path / "ca.pem").write_text("the certificate")
    result = setup(
        ["lab-2"],
        ["90", "color"],
        ["mqtts://broker.example", "door", ' s3cret "é" ', tmp_path / "ca.pem", ""],
        [*LOCK, *INPUTS, "y", "12", "13", "", "high", "face-or-card"],
        ["", "/dev/ttyUSB0", "", "115200", "", "", "too short", KEY],
        ["Europe/Berlin", "rtc0"],
        ["y"],
    )
    config = open_home()[1]
    assert (config.camera.rotation, config.camera.picture) == (90, "color")
    assert (config.lock.line, config.lock.release_level) == (22, "high")
    assert {name: pin.line for name, pin in config.inputs.wired.items()} == {
        "contact": 5,
        "exit": 6,
    }
    assert config.signals.wired == {"green": 12, "red": 13}
    assert (config.osdp.role, config.osdp.baud, config.osdp.pairing) == ("panel", 115200, False)
    assert KeyKeeper(home).load(pairing=False).key == KEY.lower()
    assert config.mqtt.read_password() == ' s3cret "é" '
    assert config.mqtt.ca_file.parent == home.folder  # where the service can read it
    assert "s3cret" not in result.out + home.config.read_text()

    text = f"# Ours.\n{home.config.read_text()}\n[journal]\nmax_days = 90  # policy\n"
    home.config.write_text(text)
    setup([""] * 35)
    assert home.config.read_text() == text
    assert open_home()[1].mqtt.read_password() == ' s3cret "é" '


def test_polarity_has_no_default(setup):
    wiring = ["lock", "pinctrl-rp1", "GPIO22", "22", "", "", "on", "LOW", *[""] * 9]
    setup(DOOR, CAMERA, NO_BROKER, wiring, TIME, ["y"])
    assert open_home()[1].lock.release_level == "low"


def test_a_bad_answer_is_explained_and_its_part_asked_again(setup):
    result = setup(
        ["front/door", "front"],
        CAMERA,
        ["mqtt://broker.example", "", "n", "none"],
        [*LOCK, "22", "high", *[""] * 8],
        ["", "", "", "", "5", *[""] * 9],
        ["Berlin", "", "Europe/Berlin", ""],
        ["y"],
    )
    for cause in ("door.id", "unencrypted", "line 22", "not a time zone"):
        assert cause in result.out
    assert open_home()[1].inputs.contact.line == 5


def test_becoming_a_reader_on_a_panel_drops_the_lock_and_pairs(setup):
    setup(DOOR, CAMERA, NO_BROKER, LOCK, INPUTS, [""], NO_READERS, TIME, ["y"])
    setup(DOOR, CAMERA, NO_BROKER, ["panel", "", "/dev/ttyUSB0", "", "", "", ""], TIME, ["y"])
    config = open_home()[1]
    assert (config.lock, config.osdp.role, config.osdp.pairing) == (None, "reader", True)


@pytest.mark.parametrize("ending", [[], [*TIME, "n"]])
def test_giving_up_writes_nothing(setup, home, ending):
    setup(
        DOOR, CAMERA, ["mqtts://broker.example", "door", "pw", "", ""], NO_WIRES, ending, ok=False
    )
    assert list(home.folder.iterdir()) == []


def test_a_wiegand_reader_with_two_formats_is_set_up_and_kept(setup, home):
    reader = ["wiegand", "", "23", "24", "H10301, corporate1000"]
    wiring = [*LOCK, *INPUTS, "", "face-or-card", "", *reader]
    setup(DOOR, CAMERA, NO_BROKER, wiring, TIME, ["y"])
    config, text = open_home()[1], home.config.read_text()
    assert (config.wiegand.wired, config.osdp) == ({"in": (23, 24)}, None)
    assert config.card_formats == ("h10301", "corporate1000")
    setup([""] * 26)
    assert home.config.read_text() == text


@pytest.mark.parametrize(
    ("answers", "osdp", "wiegand"),
    [
        (["/dev/a", "/dev/a", "", "", "", "", ""], {"in": 0, "out": 1}, {}),
        (["/dev/a", "wiegand", "20", "21", "", "", "", ""], {"in": 0}, {"out": (20, 21)}),
        (["wiegand", "/dev/a", "23", "24", "", "7", "", ""], {"out": 7}, {"in": (23, 24)}),
        (["wiegand", "Wiegand", "23", "24", "20", "21", ""], {}, {"in": (23, 24), "out": (20, 21)}),
    ],
)
def test_a_bell_pins_and_an_exit_reader_are_set_up_and_kept(setup, home, answers, osdp, wiegand):
    wiring = [*LOCK, *INPUTS[:-1], "25", "low", "", "face", "y", *answers]
    setup(DOOR, CAMERA, NO_BROKER, wiring, TIME, ["y"])
    config, text = open_home()[1], home.config.read_text()
    assert (config.inputs.bell.line, config.rules.require_pin) == (25, True)
    assert (config.osdp.card_readers if config.osdp else {}) == osdp
    assert (config.wiegand.wired if config.wiegand else {}) == wiegand
    setup([""] * (len(wiring) + 7))
    assert home.config.read_text() == text


@pytest.mark.parametrize(
    ("model", "alternates", "picture", "mark"),
    [
        ("D435", False, "color", "0.5 m"),
        ("D435", True, None, "0.5 m"),
        ("D415", False, None, "0.6 m"),
    ],
)
def test_the_camera_is_tried_out_and_the_picture_that_works_is_chosen(
    setup, camera_sdk, monkeypatch, model, alternates, picture, mark
):
    from software_camera import SoftwareCamera, wall

    lens = Lens(848, 480, 420, 420, 424, 240)
    with SoftwareCamera(lens, model, alternates=alternates, metadata=False) as device:
        monkeypatch.setattr("facelatch.capture.realsense.new_context", lambda: device.context)
        device.play([wall(lens)])
        told = setup(DOOR, CAMERA, NO_BROKER, NO_WIRES, TIME, ["y"]).out
    assert open_home()[1].camera.picture == picture
    assert f"Mark the floor {mark}" in told and "could not be tried" not in told

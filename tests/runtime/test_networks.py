"""Installing the pretrained networks, and a door that gains and loses them."""

import io
import shutil
from contextlib import closing, nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest

from facelatch.capture.reader import read_capture
from facelatch.channels import network
from facelatch.cli import enroll_live
from facelatch.config import Config, open_home
from facelatch.control.enroller import Applicant, Enroller
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.installed_networks import InstalledNetworks
from facelatch.control.template_loader import TemplateLoader
from facelatch.demo import SAMPLES
from facelatch.doctor import checks
from facelatch.fleet.network_fetcher import NetworkFetcher
from facelatch.messages.upkeep import FilePart
from facelatch.networks import SFACE, YUNET, Networks
from fakes import FakeClock
from model_hub import model_hub
from running_door import WIRING, RunningDoor
from software_camera import CameraRig
from waiting import eventually

COST = "refused more often in glasses, hats and daylight"


@pytest.fixture
def files(networks_folder):
    return Networks.read(networks_folder).files


@pytest.fixture
def installed(home):
    return InstalledNetworks(home.folder)


def test_they_are_downloaded_once(facelatch, installed, files, tmp_path, monkeypatch):
    with model_hub(tmp_path / "site", files) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        assert "now installed" in facelatch("networks", "install").out
        shutil.rmtree(tmp_path / "site")
        assert "already installed" in facelatch("networks", "install").out
    assert {path.name: path.read_bytes() for path in installed.folder.iterdir()} == files


@pytest.mark.parametrize("downloaded", [True, False])
@pytest.mark.parametrize("fault", ["absent", "cut short", "longer"])
def test_one_bad_file_installs_nothing(
    facelatch, installed, files, tmp_path, monkeypatch, downloaded, fault
):
    sound = files.pop(YUNET.name)
    if fault != "absent":
        files[YUNET.name] = sound[:-1] if fault == "cut short" else sound + b"\n"
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    with model_hub(tmp_path / "site", files) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        source = [] if downloaded else ["--from", tmp_path]
        complaint = facelatch("networks", "install", *source, ok=False).complaint
    assert YUNET.name in complaint and ("checksum" in complaint) == (fault != "absent")
    assert not installed.folder.exists()


def test_doctor_says_what_is_lacking_and_identify_works_regardless(
    members, facelatch, installed, networks_folder, monkeypatch
):
    members.config.write_text(f'[camera]\nsource = ["{SAMPLES / "visits" / "member-1"}"]')

    monkeypatch.setattr(checks, "SystemClock", lambda _: FakeClock())

    def found():
        [verdict] = facelatch("identify", "--json", SAMPLES / "visits" / "member-1").lines
        assert verdict["person"] == "member-1"
        [line] = [
            each for each in facelatch("doctor", "--json").lines if each["check"] == "networks"
        ]
        assert (line["state"] == "warning") == (COST in line["found"]) == bool(line["fix"])
        return line["found"]

    assert "not installed" in found()
    facelatch("networks", "install", "--from", networks_folder)
    assert found() == "SFace and YuNet"
    monkeypatch.setattr(
        network.cv2.dnn, "readNetFromONNX", Mock(side_effect=RuntimeError("no such kernel"))
    )
    assert "no such kernel" in found()
    (installed.folder / SFACE.name).write_bytes(b"")
    assert f"{SFACE.name} is damaged" in found()


def test_a_running_door_gains_them_and_outlives_their_damage(
    members, facelatch, installed, networks_folder, mosquitto, later, tmp_path
):
    listener = mosquitto.start().listen("facelatch/#")
    (tmp_path / "rig").mkdir()
    rig = CameraRig(tmp_path / "rig", next(iter(read_capture(SAMPLES / "visits/member-1"))).lens)
    config = f'{WIRING}[mqtt]\nurl = "{mosquitto.url}"'
    door = later.enter_context(closing(RunningDoor(members, config, open_camera=rig.open)))

    def admitted(name):
        before = len(door.decisions())
        rig.show(read_capture(SAMPLES / "visits" / name))
        decision = eventually(lambda: door.decisions()[before:])[0]
        rig.leave()
        return decision.person if decision.granted else None

    def becomes(state):
        eventually(lambda: listener.latest("status").get("networks") == state)
        assert (COST in str(listener.latest("status")["notices"])) == (state != "ok")
        assert (COST in facelatch("status").out) == (state != "ok")

    becomes("missing")
    facelatch("networks", "install", "--from", networks_folder)
    becomes("ok")
    facelatch("enroll", "member-3", SAMPLES / "enroll" / "member-3")  # cached with the network only
    assert (admitted("member-1"), admitted("stranger")) == ("member-1", None)
    (installed.folder / SFACE.name).write_bytes(b"damaged")
    becomes("damaged")
    assert (admitted("member-3"), admitted("stranger")) == ("member-3", None)
    assert "camera_failed" not in door.events()


def test_a_successor_keeps_the_threshold_and_leaves_the_cache_in_use(members, installed, files):
    with closing(GalleryClient(members, Config())) as client:
        without = TemplateLoader(client)
        without.set_threshold(1e-6)
        installed.store(files)
        successor = without.with_present_networks()
        successor.refresh()
        person_id = client.gallery.require("member-1").id
        assert len(successor.cached(person_id)) > len(without.cached(person_id))
    assert successor.recognizer.stranger_chance == 1e-6
    assert without.networks_stamp != successor.networks_stamp == installed.stamp()


def test_a_door_takes_from_its_hub_only_the_pinned_files(home, installed, files):
    asked = []
    fetcher = NetworkFetcher(home, asked.append)
    fetcher.offered = ("0" * 64, YUNET.sha256)
    fetcher.turn()
    assert [request.sha256 for request in asked] == [YUNET.sha256]
    fetcher.take(FilePart(sha256=YUNET.sha256, offset=0, data=bytes(YUNET.size)))
    fetcher.turn()
    assert not installed.folder.exists() and len(asked) == 1
    fetcher.take(FilePart(sha256=YUNET.sha256, offset=0, data=files[YUNET.name]))
    assert installed.lacking() == [SFACE]


def test_a_gallery_of_the_first_release_matches_with_them(tmp_path, facelatch, networks_folder):
    stored = Path(__file__).parents[1] / "formats" / "samples" / "door"
    home = shutil.copytree(stored, tmp_path / "released")
    facelatch("networks", "install", "--from", networks_folder, "--home", home)
    visits = [SAMPLES / "visits" / name for name in ("member-1", "stranger")]
    verdicts = facelatch("identify", "--json", "--home", home, *visits).lines
    assert [each["person"] for each in verdicts] == ["member-1", None]
    with closing(GalleryClient(*open_home(home))) as client:
        loader = TemplateLoader(client)
        assert loader.recognizer.model.network
        assert loader.cached(client.gallery.require("member-1").id)


@pytest.mark.parametrize("with_networks", [True, False])
def test_add_takes_a_second_look_in_glasses_or_without_but_not_another_face(
    facelatch, installed, files, shared_data, with_networks
):
    plain, glasses = shared_data / "people/enroll", shared_data / "everyday/enroll-in-glasses"
    if with_networks:
        installed.store(files)
    facelatch("enroll", "p01", plain / "p01")
    assert "not match" in facelatch("enroll", "p01", glasses / "p03", "--add", ok=False).complaint
    facelatch("enroll", "p01", glasses / "p01", "--add")
    facelatch("enroll", "p03", glasses / "p03")
    facelatch("enroll", "p03", plain / "p03", "--add")
    folders = shared_data / "people/visits", shared_data / "everyday/glasses"
    visits = [folder / f"{name}-1" for name in ("p01", "p03") for folder in folders]
    verdicts = facelatch("identify", "--json", *visits).lines
    *others, in_glasses = [each["person"] for each in verdicts]
    assert others == ["p01", "p01", "p03"]
    assert in_glasses == "p03" or (in_glasses is None and not with_networks)


def test_guided_enrolment_offers_a_second_look_until_it_is_of_the_same_person(
    home, installed, files, shared_data, monkeypatch, capsys
):
    installed.store(files)
    keyboard = io.StringIO("y\ny\ny\n")  # consent, a second look, and another try at it
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    captures = ["people/enroll/p01", *(f"everyday/enroll-in-glasses/p0{n}" for n in (3, 1))]
    with closing(GalleryClient(home, Config())) as client:
        enroller, scanner = Enroller(client), Mock()
        looks = [enroller.recognizer.enrol(read_capture(shared_data / each)) for each in captures]
        scanner.scan.side_effect = looks
        scanner.try_match = lambda _: Mock(person_id=client.gallery.require("p01").id)
        monkeypatch.setattr(enroll_live, "_scanner", lambda *_: nullcontext(scanner))
        enroll_live.run(client, enroller, Applicant("p01"))
        person = client.gallery.require("p01")
        assert client.gallery.enrolment(person.id) == looks[0].joined(looks[2]).to_bytes()
    assert person.access.consent
    assert capsys.readouterr().out.count("The first look is kept, but not the second") == 1

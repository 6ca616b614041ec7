"""The pretrained networks at the hub, and on their way to its doors."""

from contextlib import closing

from facelatch.capture.reader import read_capture
from facelatch.control.installed_networks import InstalledNetworks
from facelatch.demo import SAMPLES
from facelatch.networks import SFACE, YUNET
from facelatch_hub.credentials import faces
from facelatch_hub.doors import networks
from facelatch_hub.models import Face
from facelatch_hub.people import people
from hub_rig import add_person
from running_door import WIRING, RunningDoor
from software_camera import CameraRig
from waiting import eventually


def test_a_hub_passes_them_to_its_doors_and_mends_a_damaged_one(
    rig, command, networks_folder, tmp_path
):
    add_person("member-1", "member-1")
    visit = list(read_capture(SAMPLES / "visits" / "member-1"))
    (tmp_path / "camera").mkdir()
    camera, home = CameraRig(tmp_path / "camera", visit[0].lens), rig.joined_home("front")
    wary = rig.joined_home("vault", allow_model=False)
    rig.start(wary)
    config = home.config.read_text() + WIRING
    with closing(RunningDoor(home, config, open_camera=camera.open)) as door:
        eventually(lambda: rig.view().lacks and rig.view("vault").lacks)
        told = command("status")
        assert "At front, vault, the face networks are not installed" in told
        assert "facelatch-hub networks install" in told
        assert "glasses, hats and daylight" in command("status", "--json")

        command("networks", "install", "--from", networks_folder)
        eventually(lambda: rig.view().report.status.networks == "ok")
        assert "At vault, the" in command("status")
        camera.show(visit)
        assert eventually(door.decisions)[0].person == "member-1"

        installed = InstalledNetworks(home.folder)
        (installed.folder / YUNET.name).write_bytes(b"damaged")
        eventually(installed.read)
    assert not InstalledNetworks(wary.folder).folder.exists()


def test_the_hub_uses_and_offers_them_only_while_they_are_sound(idle, command, networks_folder):
    add_person("member-1", "member-1")
    without = Face.objects.get().signature_version
    command("networks", "install", "--from", networks_folder)
    assert networks.offered() == (SFACE.sha256, YUNET.sha256)
    assert faces.renew_templates(10) == 1 and Face.objects.get().signature_version != without
    (networks.installed().folder / SFACE.name).write_bytes(b"damaged")
    assert networks.offered() == () and not networks.file_part(SFACE.sha256, 0)
    assert faces.renew_templates(10) == 1 and Face.objects.get().signature_version == without


def test_a_second_look_is_added_only_to_its_owner_s_face(
    idle, command, networks_folder, shared_data
):
    plain, glasses = shared_data / "people/enroll", shared_data / "everyday/enroll-in-glasses"
    command("networks", "install", "--from", networks_folder)
    add_person("p01")

    def views():
        stored = faces.opened(faces.packed(people.find("p01").face))
        return {view.depth_mm.tobytes() for view in stored.views}

    enroll = "enroll", "p01", "--consent", "on paper"
    assert "no earlier face" in command(*enroll, plain / "p01", "--add", ok=False)
    command(*enroll, plain / "p01")
    first = views()
    assert "does not match" in command(*enroll, glasses / "p03", "--add", "--yes", ok=False)
    assert views() == first
    command(*enroll, glasses / "p01", "--add")
    assert views() & first and views() - first

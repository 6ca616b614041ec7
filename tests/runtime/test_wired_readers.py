"""A Wiegand reader and a bell button on the daemon's own pins."""

import time
from contextlib import closing

import pytest

pytest.importorskip("gpiod")

from door.test_wiegand import D0, D1, Request, pulses_of
from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES
from facelatch.door.cards import encode
from fakes import FakePins
from running_door import WIRING, RunningDoor
from software_camera import CameraRig
from waiting import eventually

BELL = 25
WIRED = WIRING.replace("[signals]", f'bell = {{ line = {BELL}, active_level = "low" }}\n[signals]')
READER = f'[wiegand]\nchip = "board"\nd0 = {D0}\nd1 = {D1}\n[rules]\nmode = "face-or-card"\n'


class PinsWithEdges(FakePins):
    def claim(self, chip, lines):
        if D0 not in lines:
            return super().claim(chip, lines)
        self.reader = Request(lines)
        return self.reader

    def send(self, bits):
        """All at once, so that no turn of the door loop sees half of a frame."""
        whole, began_s = Request({}), time.monotonic()
        whole.seqno = self.reader.seqno
        for at_s, bit in pulses_of(bits):
            whole.push((D0, D1)[int(bit)], began_s + at_s)
        self.reader.seqno = whole.seqno
        self.reader.queue.extend(whole.queue)


def test_a_card_on_d0_and_d1_opens_and_the_bell_rings(start, facelatch):
    facelatch("cards", "add", "member-1", "021,15890")
    door, bits = start(WIRED + READER, pins=PinsWithEdges()), encode("21:15890", ["h10301"])
    door.pins.send(bits[1:])
    assert "25 bits" in eventually(door.decisions)[0].reason and door.relay == [False]
    swapped = bits.translate(str.maketrans("01", "10"))
    for sent, told in (
        (swapped, "parity is wrong; it would be known with its bits inverted: swap the reader's"),
        (encode("18:15893", ["h10301"]), 'its bytes reversed: set byte_order = "reversed"'),
    ):
        before = len(door.decisions())
        door.pins.send(sent)
        [refusal] = eventually(lambda before=before: door.decisions()[before:])
        assert told in refusal.reason and not refusal.person and door.relay == [False]
    door.pins.send(bits)
    door.relay_goes(False, True)
    assert door.status.card_formats == ("h10301",)
    door.pins.levels[BELL] = False
    eventually(lambda: "doorbell" in door.events())


@pytest.mark.parametrize(
    ("config", "why"),
    [
        (WIRED + READER.replace(f"d0 = {D0}", f"d0 = {BELL}"), "two sections"),
        (WIRED + "[rules]\nrequire_pin = true", "needs a keypad"),
        (WIRED + READER.replace("d0", "exit_d0").replace("d1", "exit_d1"), "needs [osdp]"),
        (WIRED + READER + '[cards]\nformats = ["h10302", "h10304"]', "equally long"),
    ],
)
def test_readers_that_cannot_work_are_refused(home, refusal, config, why):
    home.config.write_text(config)
    assert why in refusal("run")


def test_a_face_that_waits_for_a_card_leaves_an_event_and_no_decision(members, tmp_path):
    frames = list(read_capture(SAMPLES / "visits" / "member-1"))
    (tmp_path / "rig").mkdir()
    rig, config = (
        CameraRig(tmp_path / "rig", frames[0].lens),
        READER.replace("face-or-card", "card-and-face"),
    )
    with closing(
        RunningDoor(members, WIRING + config, PinsWithEdges(), open_camera=rig.open)
    ) as door:
        eventually(lambda: door.status.camera == "ok")
        rig.show(frames)
        eventually(lambda: "no_card" in [getattr(each, "event", "") for each in door.entries()])
        assert not door.decisions() and door.relay == [False]

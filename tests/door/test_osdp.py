"""Each role against libosdp's own other end, over ptys joined by a cable that can be cut."""

import os
import select
import threading
import time
import tty
from contextlib import ExitStack

import pytest

pytest.importorskip("osdp")

import osdp
from osdp import commands, events

from facelatch.door.osdp import OsdpError, OsdpSettings, open_panel, open_reader
from facelatch.door.osdp.key import KeyKeeper
from facelatch.door.osdp.wire import LATE_S
from facelatch.home import Home
from waiting import eventually

KEY = bytes(range(16))
ACK_BYTES = 20  # more than a bare acknowledgement, and less than a card
SECURE = [osdp.LibFlag.EnforceSecure]
CARD = events.CardRead(data=bytes([0b10000000, 0b10000000, 0b00000000, 0b10000000]), bits=26)  # 1:1
OTHER = events.CardRead(data=bytes([0b10000000, 0b10000000, 0b00000001, 0b00000000]), bits=26)


class Cable(osdp.Channel):
    """The far end of the pty at `path`, which is the port that the product opens."""

    def __init__(self, path):
        self.path, self.hears, self.speaks = path, True, True
        self.longest = None  # frames of more bytes are lost
        self._turn = threading.Lock()
        self.plug_in()

    def plug_in(self):
        self._far, self._near = os.openpty()
        tty.setraw(self._near)
        self.path.symlink_to(os.ttyname(self._near))

    def unplug(self):
        with self._turn:
            self.path.unlink()
            os.close(self._far)
            os.close(self._near)
            self._far = None

    def read(self, max_bytes):
        with self._turn:
            ready = self._far and select.select([self._far], [], [], 0)[0]
            data = os.read(self._far, max_bytes) if ready else b""
        return data if self.hears and len(data) <= (self.longest or max_bytes) else b""

    def write(self, buf):
        with self._turn:
            if self._far and self.speaks:
                os.write(self._far, buf)
        return len(buf)

    def flush(self):
        pass


class Bench:
    def __init__(self, folder, stack):
        self.home, self.cable, self._stack = Home(folder), Cable(folder / "ttyUSB0"), stack
        self.keeper = KeyKeeper(self.home)
        stack.callback(self.cable.unplug)

    def ours(self, role, key=KEY, **keys):
        if key:
            self.keeper.save(key)
        settings = OsdpSettings(role=role, port=str(self.cable.path), **keys)
        unit = (open_reader if role == "reader" else open_panel)(settings, self.home)
        self._stack.callback(unit.close)
        return unit

    def site_panel(self, key=KEY, flags=SECURE):
        return self._started(osdp.ControlPanel([osdp.PDInfo(0, self.cable, key, flags=flags)]))

    def card_reader(self, key=KEY, flags=SECURE):
        kinds = osdp.Capability
        abilities = osdp.PDCapabilities([(kinds.LEDControl, 4, 1), (kinds.AudibleControl, 2, 1)])
        info = osdp.PDInfo(0, self.cable, key, flags=flags)
        return self._started(osdp.PeripheralDevice(info, abilities))

    def _started(self, device):
        device.start()
        self._stack.callback(lambda: device.thread and device.teardown())
        return device


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield Bench(tmp_path, stack)


def ready(unit):
    def is_ready():
        unit.poll()
        return unit.problem is None

    eventually(is_ready)


def deliver(reader, panel, card):
    """Present until the panel has a card: a busy machine may rightly make a try too late."""

    def attempt():
        ready(reader)
        reader.present(card)
        return panel.get_event(0, timeout=2)

    return eventually(attempt)


def swipe(panel, card_reader, card):
    def attempt():
        ready(panel)
        card_reader.submit_event(card)
        for _ in range(100):
            if reads := panel.poll():
                return reads
            time.sleep(0.02)
        return None

    return eventually(attempt)


def flash(colour):
    light = commands.TemporaryLEDParams(on_color=colour, on_count=5, timer_count=20)
    return commands.LED(temporary=light)


def test_the_panel_gets_the_card_and_its_verdict_is_read_from_the_light(bench):
    reader, panel = bench.ours("reader"), bench.site_panel()
    idle = commands.PermanentLEDParams(on_color=osdp.LEDColor.Red, on_count=1)
    assert deliver(reader, panel, "1:1") == CARD
    panel.submit_command(0, commands.LED(permanent=idle))
    panel.submit_command(0, flash(osdp.LEDColor.Green))
    assert eventually(reader.poll).cue == "granted"

    deliver(reader, panel, "1:1")
    panel.submit_command(0, flash(osdp.LEDColor.Red))
    assert eventually(reader.poll).reason == "the panel refused access"

    deliver(reader, panel, "1:1")
    assert eventually(reader.poll).reason == "the panel gave no verdict"

    for card, complaint in [(None, "no card number"), ("999:1", "does not fit")]:
        reader.present(card)
        assert complaint in reader.poll().reason

    reader.tamper = True
    panel.submit_command(0, commands.Status(type=osdp.StatusReportType.Local))
    assert panel.get_event(0, timeout=30).report == bytes([1, 0])


@pytest.mark.parametrize("cut", ["polls", "card"])
def test_a_card_is_never_delivered_late_even_while_the_door_loop_is_away(bench, cut):
    reader, panel = bench.ours("reader"), bench.site_panel()
    deliver(reader, panel, "1:1")
    with panel.lock:  # the panel stands still, so that no poll is under way
        time.sleep(0.2)
        reader.present("1:1")
        if cut == "polls":  # the card stays in the queue
            bench.cable.speaks = False
        else:  # the card leaves, is lost, and is asked for again
            bench.cable.longest = ACK_BYTES
    time.sleep(LATE_S + 0.5)
    bench.cable.speaks, bench.cable.longest = True, None
    assert panel.get_event(0, timeout=1.5) is None
    assert not eventually(reader.poll).granted
    if cut == "card":  # that ends the session, and this panel would wait minutes for a new one
        panel.stop()
        panel = bench.site_panel()
    assert deliver(reader, panel, "1:2") == OTHER


@pytest.mark.parametrize(("key", "flags"), [(None, []), (bytes(16), [])])
def test_a_panel_without_our_key_gets_no_card(bench, key, flags):
    reader, panel = bench.ours("reader", pairing=True), bench.site_panel(key, flags)
    assert not panel.sc_wait(0, timeout=1.5)
    reader.present("1:1")
    assert "no secure channel" in reader.poll().reason
    assert bench.keeper.load(pairing=False).key == KEY.hex()


def test_pairing_as_a_reader_keeps_the_panels_key(bench):
    reader = bench.ours("reader", key=None, pairing=True)
    assert "waiting for the panel" in reader.problem
    assert deliver(reader, bench.site_panel(flags=[]), "1:1") == CARD
    assert bench.keeper.load(pairing=False).key == KEY.hex()
    assert bench.keeper.path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("role", ["reader", "panel"])
def test_without_a_key_there_is_no_plaintext_to_fall_back_on(bench, role):
    with pytest.raises(OsdpError, match="no key"):
        bench.ours(role, key=None)
    bench.keeper.path.write_text("{")
    with pytest.raises(OsdpError, match="cannot be read"):
        bench.ours(role, key=None, pairing=True)


def test_an_unplugged_adapter_is_reported_and_comes_back(bench):
    reader, panel = bench.ours("reader"), bench.site_panel()
    ready(reader)
    bench.cable.unplug()
    eventually(lambda: "ttyUSB0" in (reader.problem or ""))
    bench.cable.plug_in()
    assert deliver(reader, panel, "1:1") == CARD


def test_a_card_readers_cards_arrive_and_it_shows_the_verdict(bench):
    panel, card_reader = bench.ours("panel"), bench.card_reader()
    assert swipe(panel, card_reader, CARD)[0].card == "1:1"
    (foreign,) = swipe(panel, card_reader, events.CardRead(data=b"\1\2\3\4"))
    assert foreign.card is None and "32 bits" in foreign.problem
    panel.show("denied")
    assert card_reader.get_command(30).temporary.on_color is osdp.LEDColor.Red
    assert card_reader.get_command(30).rep_count == 4
    card_reader.submit_event(events.Status(type=osdp.StatusReportType.Local, report=b"\1\0"))
    eventually(lambda: panel.tamper)


def test_a_card_swiped_during_an_outage_opens_nothing_afterwards(bench):
    panel, card_reader = bench.ours("panel"), bench.card_reader()
    ready(panel)
    bench.cable.hears = bench.cable.speaks = False
    card_reader.submit_event(CARD)
    time.sleep(LATE_S + 0.5)
    bench.cable.hears = bench.cable.speaks = True
    reads = []
    for _ in range(100):
        reads += panel.poll()
        time.sleep(0.02)
    assert reads == []
    assert swipe(panel, card_reader, OTHER)[0].card == "1:2"


def test_a_card_reader_that_was_given_up_on_is_found_again(bench):
    panel, card_reader = bench.ours("panel"), bench.card_reader()
    ready(panel)
    bench.cable.hears = False
    eventually(lambda: "no secure channel" in (panel.problem or ""))
    bench.cable.hears = True
    assert swipe(panel, card_reader, CARD)[0].card == "1:1"


@pytest.mark.parametrize(("flags", "pairing"), [([], True), ([osdp.LibFlag.InstallMode], False)])
def test_a_reader_swapped_for_one_without_the_key_is_not_heard(bench, flags, pairing):
    panel = bench.ours("panel", pairing=pairing)
    impostor = bench.card_reader(key=None, flags=flags)
    for _ in range(30):
        impostor.submit_event(CARD)
        time.sleep(0.1)
        assert panel.poll() == []
    assert impostor.get_command(-1) is None  # nor is it told the key


def test_pairing_as_a_panel_gives_a_new_reader_a_fresh_key(bench):
    panel = bench.ours("panel", key=None, pairing=True)
    card_reader = bench.card_reader(key=None, flags=[osdp.LibFlag.InstallMode])
    assert swipe(panel, card_reader, CARD)[0].card == "1:1"
    assert card_reader.get_command().data.hex() == bench.keeper.load(pairing=False).key

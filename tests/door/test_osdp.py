"""Each role against libosdp's own other end, over ptys joined by a cable that can be cut."""

import os
import queue
import select
import subprocess
import sys
import threading
import time
import tty
from contextlib import ExitStack, contextmanager

import pytest

pytest.importorskip("osdp")

import osdp
from osdp import commands, events

from facelatch.door.osdp import OsdpError, OsdpSettings, open_panel, open_reader
from facelatch.door.osdp.key import KeyKeeper
from facelatch.door.osdp.wire import LATE_S, TURN_S, start
from facelatch.door.readers import CardRead
from facelatch.home import Home
from waiting import eventually

KEY = bytes(range(16))
CHALLENGE, SERVER_CRYPTOGRAM = 0x76, 0x77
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

    def card_reader(self, key=KEY, flags=SECURE, address=0, line=None, tamper=False):
        def answer(command):
            if isinstance(command, commands.Status):
                return commands.Status(type=command.type, report=bytes([tamper, 0]))
            return None

        kinds = osdp.Capability
        abilities = osdp.PDCapabilities([(kinds.LEDControl, 4, 1), (kinds.AudibleControl, 2, 1)])
        info = osdp.PDInfo(address, line or self.cable, key, flags=flags)
        device = osdp.PeripheralDevice(info, abilities, command_handler=answer)
        return self._started(device)

    def _started(self, device):
        start(device)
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


def test_tamper_is_told_unasked_and_again_to_a_panel_that_restarts(bench):
    def told():
        reader.poll()
        return panel.get_event(0, timeout=0.05)

    reader, panel = bench.ours("reader"), bench.site_panel()
    for tamper in (True, False, True):
        reader.tamper = tamper
        assert eventually(told).report == bytes([tamper, 0])
    panel.stop()
    panel = bench.site_panel()
    assert eventually(told).report == bytes([1, 0])
    panel.submit_command(0, commands.Status(type=osdp.StatusReportType.Local))
    assert eventually(told).report == bytes([1, 0])


def test_what_panels_commonly_ask_is_accepted(bench):
    def outcome(command):
        done = queue.Queue()
        panel.set_command_completion_handler(lambda _pd, _command, status: done.put(status))
        assert panel.submit_command(0, command)
        return done.get(timeout=30)

    reader, panel = bench.ours("reader"), bench.site_panel()
    ready(reader)
    assert panel.sc_wait(0, timeout=30)
    red = commands.PermanentLEDParams(on_color=osdp.LEDColor.Red, on_count=1)
    for command in (
        commands.Status(type=osdp.StatusReportType.Reader),
        commands.LED(led_number=1, permanent=red),
        commands.Comset(address=0, baud_rate=9600),
    ):
        assert outcome(command) is osdp.CompletionStatus.Ok, command
    assert panel.get_event(0, timeout=30).report == bytes([0])
    assert deliver(reader, panel, "1:1") == CARD
    assert outcome(commands.Comset(address=5, baud_rate=9600)) is not osdp.CompletionStatus.Ok


def test_each_unit_has_a_lasting_id_of_its_own(tmp_path):
    def identity(name):
        (tmp_path / name).mkdir(exist_ok=True)
        with ExitStack() as stack:
            bench = Bench(tmp_path / name, stack)
            bench.ours("reader")
            panel = bench.site_panel()
            assert panel.online_wait(0, timeout=30)
            return panel.get_pd_id(0)

    first, again, other = identity("a"), identity("a"), identity("b")
    assert first == again and first.vendor_code and first.serial_number
    assert first.serial_number != other.serial_number


def test_the_traffic_of_seven_other_readers_costs_few_turns(bench, monkeypatch):
    def frame(address, code):
        body = bytes([0x53, address, 8, 0, 0, code, 0])
        return b"\xff" + body + bytes([-sum(body) % 256])

    turns = []
    monkeypatch.setattr("facelatch.door.osdp.wire.reseed", lambda: turns.append(1))
    reader, answered_at = bench.ours("reader"), []
    monkeypatch.setattr(reader._port, "write", lambda buf: answered_at.append(len(turns)) or 0)
    others = b"".join(frame(n, 0x61) + frame(n | 0x80, 0x40) for n in range(1, 8))
    with reader._device.lock:
        bench.cable.write(others + frame(0, 0x61))
        eventually(lambda: reader._port._serial.in_waiting > len(others))
        turns.clear()
    assert eventually(lambda: answered_at)[0] * TURN_S < 0.05  # OSDP allows 0.2 s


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
    assert isinstance(card_reader.get_command(30), commands.Status)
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


def test_a_tamper_from_before_the_panel_started_is_noticed(bench):
    bench.card_reader(tamper=True)
    panel = bench.ours("panel")
    ready(panel)
    eventually(lambda: panel.tamper)


class Drop(osdp.Channel):
    """One of several readers on the cable, each of which hears all that the panel says."""

    def __init__(self, cable, drops):
        self._cable, self._drops, self.heard = cable, drops, queue.SimpleQueue()
        drops.append(self)

    def read(self, max_bytes):
        with Drop.turn:
            if data := self._cable.read(64):
                for drop in self._drops:
                    drop.heard.put(data)
        return b"" if self.heard.empty() else self.heard.get()

    def write(self, buf):
        return self._cable.write(buf)

    def flush(self):
        pass

    turn = threading.Lock()


def test_a_reader_on_each_side_is_heard_even_while_the_other_is_missing(bench):
    def reads_of(card_reader, event):
        def attempt():
            card_reader.flush_events()
            card_reader.submit_event(event)
            time.sleep(0.5)
            return panel.poll()

        return eventually(attempt)

    drops = []
    entry = bench.card_reader(line=Drop(bench.cable, drops))
    panel = bench.ours("panel", address=0, exit_address=1, pairing=True)
    assert reads_of(entry, CARD)[0] == CardRead("1:1", None, "in")
    assert "the exit reader" in panel.problem
    new = [osdp.LibFlag.InstallMode]
    way_out = bench.card_reader(None, new, address=1, line=Drop(bench.cable, drops))
    assert reads_of(way_out, OTHER)[-1] == CardRead("1:2", None, "out")
    assert way_out.get_command().data != KEY  # pairing shows a key to whoever listens
    keys = reads_of(way_out, events.KeyPress(data=b"1\x7f2A\r"))[-4:]
    assert [(each.key, each.direction) for each in keys] == [(key, "out") for key in "1*2#"]


# A panel in a process of its own, as after a restart, which prints each card that it takes.
FRESH_PANEL = """
import pathlib, sys, time
from facelatch.door.osdp import OsdpSettings, open_panel
from facelatch.home import Home
panel = open_panel(OsdpSettings(role="panel", port=sys.argv[1]), Home(pathlib.Path(sys.argv[2])))
while True:
    for read in panel.poll():
        print(read.card, flush=True)
    time.sleep(0.02)
"""


def test_a_recorded_session_opens_nothing_after_a_restart(bench):
    @contextmanager
    def fresh_panel():
        command = [sys.executable, "-c", FRESH_PANEL, bench.cable.path, bench.home.folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                yield lambda: bool(select.select([process.stdout], [], [], 0)[0])
            finally:
                process.kill()

    class Tap(osdp.Channel):
        heard = b""

        def read(self, max_bytes):
            self.heard += (data := bench.cable.read(max_bytes))
            return data

        def write(self, buf):
            recording.append((self.heard, buf))
            self.heard = b""
            return bench.cable.write(buf)

        def flush(self):
            pass

    recording = []
    bench.keeper.save(KEY)
    card_reader = bench.card_reader(line=Tap())
    with fresh_panel() as took_a_card:
        assert card_reader.sc_wait(60)
        time.sleep(LATE_S + 0.2)
        eventually(lambda: card_reader.submit_event(CARD) and (time.sleep(0.3) or took_a_card()))
        card_reader.teardown()
    bench.cable.read(4096)

    with fresh_panel() as took_a_card:
        for asked, answer in recording:
            question = eventually(lambda: bench.cable.read(4096))
            bench.cable.write(answer)
            if question != asked:
                break
        assert question[9] == asked[9] == CHALLENGE
        assert question != asked
        time.sleep(0.5)
        assert bench.cable.read(4096)[9:10] != bytes([SERVER_CRYPTOGRAM])  # it goes no further
        assert not took_a_card()

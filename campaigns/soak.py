"""Visit after visit at one door that is never restarted."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from uuid import uuid4

import psutil

from broker import Mosquitto
from campaigns.door import Door, stored_face
from campaigns.site import hurry
from facelatch.capture.frame import Frame
from facelatch.capture.reader import read_capture
from facelatch.config import open_home
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.local_socket import call
from facelatch.control.requests import GetStatus
from facelatch.control.template_loader import TemplateLoader
from facelatch.daemon.visit_detector import VisitDetector
from facelatch.demo import SAMPLES
from facelatch.home import Home
from facelatch.matching.verdict import Verdict
from live_frames import endless
from waiting import eventually

STRETCHES = 10
WARM_UP = 3  # stretches, in which caches and the journal fill
BETWEEN_VISITS_S, FRAME_S = 8, 0.2
MOST_GROWTH_MB = 3
WRITE_AHEAD_MB = 4.2  # SQLite's log, at its 1,000 pages


@dataclass(frozen=True)
class Reading:
    memory_mb: float
    threads: int
    files: int
    journal_mb: float
    written_kb: float


class BusyDoor(Door):
    """Nine visits in ten are a member's, who walks through. Its methods run in its process."""

    member = str(uuid4())
    visits = 0

    def prepared(self, count: int) -> None:
        self._receive(count, lambda known: self.visit(self.member if known else None))

    def recognised(self, count: int) -> None:
        self._receive(count, lambda known: self.present(self._look(known)))

    def _receive(self, count: int, admitted: Callable[[bool], bool]) -> None:
        for _ in range(count):
            self.visits += 1
            self.move_clock(BETWEEN_VISITS_S, 0)
            known = self.visits % 10 != 2
            assert admitted(known) == known, f"visit {self.visits} ended wrongly"
            if self.visits % 20 == 0:  # real visitors leave time for the log to be sent
                eventually(lambda: self.backlog() < 100)

    def backlog(self) -> int:
        status = call(self.home, GetStatus()).status
        assert status
        return status.backlog

    def _look(self, known: bool) -> Verdict:
        detector, frames = _detector(self.home.folder), _frames("member-1" if known else "stranger")
        detector.look_again()
        while True:
            self.move_clock(FRAME_S, 0)
            if isinstance(seen := detector.see(next(frames), self._clock.monotonic()), Verdict):
                return seen


@cache
def _detector(folder: Path) -> VisitDetector:
    loader = TemplateLoader(GalleryClient(*open_home(folder)))
    loader.refresh()
    return VisitDetector(loader.recognizer, start_within_mm=1000)


@cache
def _frames(visitor: str) -> Iterator[Frame]:
    return endless(list(read_capture(SAMPLES / "visits" / visitor)))


def run(folder: Path, visits: int, recognised: int, journal_mb: float) -> None:
    hurry()
    stored_face()
    with ExitStack() as later:
        broker = later.enter_context(closing(Mosquitto(folder / "broker"))).start()
        door = BusyDoor(Home(folder / "door"), folder / "door.log")
        with door.home.config.open("a") as config:
            config.write(f'[mqtt]\nurl = "{broker.url}"\n[journal]\nmax_mb = {journal_mb}\n')
        later.callback(door.kill)
        door.start()
        door.await_service()
        door.ask(door.enrol, door.member)

        for work, count in ((door.prepared, visits), (door.recognised, recognised)):
            if each := count // STRETCHES:
                print(f"{each * STRETCHES:,} visits, {work.__name__}")
                readings = [_stretch(door, broker, work, each) for _ in range(STRETCHES)]
                _judge(readings[WARM_UP - 1 :], each, journal_mb)
        assert not door.alarms(), door.alarms()
        entries = door.entries()
        print(f"{entries[-1].seq:,} entries written and sent, the newest {len(entries):,} kept")
        assert entries[0].seq > 1, "the journal never reached its limit: lower --journal-mb"


def _stretch(door: BusyDoor, broker: Mosquitto, work: Callable[..., None], count: int) -> Reading:
    """Someone is enrolled and removed, and the broker restarts, in each."""
    process = psutil.Process(door.pid)
    door.ask(door.enrol, passing := str(uuid4()))
    door.ask(door.remove, passing)
    broker.stop()
    broker.start()
    before = process.io_counters()
    for done in range(0, count, 100):
        door.ask(work, min(100, count - done))
    eventually(lambda: door.backlog() == 0)
    after = process.io_counters()
    # Blocks for the device, where the file system has one; else what was handed to the kernel.
    written = max(after.write_bytes - before.write_bytes, after.write_chars - before.write_chars)
    # The thread and socket that answered the last question may linger for a moment.
    eventually(lambda: len(process.net_connections("unix")) <= 4)
    reading = Reading(
        process.memory_info().rss / 1e6,
        process.num_threads(),
        process.num_fds(),
        sum(path.stat().st_size for path in door.home.folder.glob("journal.db*")) / 1e6,
        written / 1000 / count,
    )
    print(
        f"  {reading.memory_mb:6.1f} MB, {reading.threads} threads, {reading.files} files, "
        f"journal {reading.journal_mb:.1f} MB, {reading.written_kb:.0f} KB written a visit",
        flush=True,
    )
    return reading


def _judge(readings: list[Reading], each: int, journal_mb: float) -> None:
    """The least of the last few, since a passing peak is no leak."""
    first, last = readings[0], readings[-3:]
    settled_mb = max(reading.memory_mb for reading in readings[:3])  # frames make it dip and rise
    growth_mb = min(reading.memory_mb for reading in last) - settled_mb
    assert growth_mb < MOST_GROWTH_MB, f"memory grew by {growth_mb:.1f} MB"
    assert min(reading.threads for reading in last) <= first.threads, "threads leak"
    assert min(reading.files for reading in last) <= first.files, "file handles leak"
    largest_mb = max(reading.journal_mb for reading in readings)
    assert largest_mb < 1.1 * journal_mb + WRITE_AHEAD_MB + 0.2, f"a journal of {largest_mb} MB"
    written_kb = sum(reading.written_kb for reading in readings) / len(readings)
    print(f"  after the first {WARM_UP * each:,}: {growth_mb:+.1f} MB, {written_kb:.0f} KB a visit")

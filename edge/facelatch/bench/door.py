"""The daemon with simulated parts.

bench = Bench(home, config)
with bench.running():
    bench.show_card("21:15890")
    bench.lock.history          # [False, True] once it is released
"""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

from facelatch.bench.camera import Scene
from facelatch.bench.parts import SimulatedClock, SimulatedInputs, SimulatedLock, SimulatedReaders
from facelatch.config import Config, ConfigError
from facelatch.control.bench import BenchState, Simulate
from facelatch.daemon.hardware import Hardware
from facelatch.daemon.service import Devices, serve
from facelatch.door.cards import decode, encode, parse_card
from facelatch.door.lock import LockSettings
from facelatch.door.machine import Contact, ExitPressed, Fire, Ring, Stimulus, Tamper, Timing
from facelatch.door.readers import CardRead, Direction, KeyPress
from facelatch.home import Home

INPUTS: dict[str, Stimulus] = {
    "open": Contact(open=True),
    "close": Contact(open=False),
    "exit": ExitPressed(),
    "bell": Ring(),
    "fire-on": Fire(True),
    "fire-off": Fire(False),
    "tamper-on": Tamper(True),
    "tamper-off": Tamper(False),
}


def refuse_real_door(config: Config) -> None:
    """Its hub and its journal would take simulated events for real ones."""
    if config.has_wires:
        raise ConfigError("this door has real pins or OSDP: give the bench a home of its own")


class Bench:
    def __init__(self, home: Home, config: Config, clock: SimulatedClock | None = None) -> None:
        refuse_real_door(config)
        timing = config.bench or Timing()
        lock = LockSettings(chip="bench", line=0, release_level="high", **timing.model_dump())
        self.home, self.config = home, config.model_copy(update={"bench": timing, "lock": lock})
        self.lock, self.clock = SimulatedLock(), clock or SimulatedClock()
        self.inputs, self.readers = SimulatedInputs(), SimulatedReaders()
        self.scene = Scene(home.folder / "bench-scene")

    def serve(self, stopping: threading.Event) -> None:
        """On this thread, until `stopping` is set."""
        self.home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.scene.show(None)
        hardware = Hardware(lock=self.lock, inputs=self.inputs, panel=self.readers)
        devices = Devices(
            self.scene.open,
            lambda *_: nullcontext(hardware),
            self.clock,
            self.scene.reset,
            self.obey,
        )
        serve(self.home, self.config, stopping, devices)

    @contextmanager
    def running(self) -> Iterator[Future[None]]:
        """On a thread of its own, until the block ends."""
        stopping = threading.Event()
        with ThreadPoolExecutor(1, self.config.door.id) as thread:
            serving = thread.submit(self.serve, stopping)
            try:
                yield serving
            finally:
                stopping.set()
        serving.result()

    def show_card(self, card: str, direction: Direction = "in") -> None:
        """It goes through its bits, as from a reader."""
        formats = self.config.card_formats
        read = decode(encode(parse_card(card, formats), formats), formats)
        self.readers.waiting.append(CardRead(read, None, direction))

    def press_keys(self, keys: str) -> None:
        self.readers.waiting.extend([KeyPress(key) for key in keys])

    def work(self, *inputs: str) -> None:
        """Keys of `INPUTS`."""
        self.inputs.waiting.extend([INPUTS[name] for name in inputs])

    def obey(self, request: Simulate) -> BenchState:
        """Returns the state from just before the request."""
        readers = self.readers
        state = BenchState(time=self.clock.wall(), cue=readers.cue, cues=readers.cues)
        if request.capture is not None:
            self.scene.show(Path(request.capture) if request.capture else None)
        if request.card:
            self.show_card(request.card, request.direction)
        self.press_keys(request.keys)
        self.work(*request.inputs)
        self.clock.advance(request.advance_s)
        return state

"""A joined door on the bench, which lets the console unlock it."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from facelatch.bench.camera import Scene
from facelatch.bench.door import Bench
from facelatch.bench.parts import SimulatedLock
from facelatch.config import HubSettings, open_home
from facelatch.door.machine import Timing
from facelatch.home import Home

_OWN = {
    "bench": Timing(release_s=3),
    "hub": HubSettings(allow_unlock=True, allow_hold_open=True, allow_looser_mode=True),
}


@dataclass(frozen=True)
class SimulatedDoor:
    stage: Scene
    lock: SimulatedLock
    serving: Future[None]
    show_card: Callable[[str], None]
    ring: Callable[[], None]
    walk_through: Callable[[], None]


@contextmanager
def simulated_door(joined: Home) -> Iterator[SimulatedDoor]:
    home, config = open_home(joined.folder)
    bench = Bench(home, config.model_copy(update=_OWN))
    ring, walk_through = partial(bench.work, "bell"), partial(bench.work, "open", "close")
    with bench.running() as serving:
        yield SimulatedDoor(bench.scene, bench.lock, serving, bench.show_card, ring, walk_through)

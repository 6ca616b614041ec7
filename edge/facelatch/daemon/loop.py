"""The door loop. It alone touches the wires, and it waits for nothing but its own inbox."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from facelatch.config import Config
from facelatch.daemon import systemd
from facelatch.daemon.hardware import Hardware
from facelatch.door.clock import Clock, TrustedClock
from facelatch.door.machine import (
    NEVER,
    DoorState,
    Lockdown,
    Schedule,
    Stimulus,
    Tick,
    Timing,
    step,
)
from facelatch.door.readers import Direction, Read
from facelatch.door.signals import Cue
from facelatch.errors import FacelatchError
from facelatch.messages.log import EventBody

TURN_S = 0.02
BEAT_S = 1.0
DONE_WAIT_S = 10


@dataclass(frozen=True)
class Show:
    cue: Cue
    direction: Direction = "in"


@dataclass(frozen=True)
class Present:
    """Show this card to the site's panel. The result is the panel's `Answer`."""

    card: str | None


Order = Stimulus | Show | Present


class DoorStopped(FacelatchError):
    pass


class DoorLoop:
    """Any thread may read `state`, `configure` it, and `post` or `tell` an order."""

    def __init__(
        self,
        hardware: Hardware,
        config: Config,
        clock: Clock,
        trusted: TrustedClock,
        note: Callable[[EventBody], None],
        *,
        lockdown: bool,
        held_open: Callable[[datetime | None], bool] = lambda _: False,
    ) -> None:
        self._hardware = hardware
        self._schedule_changed = threading.Event()
        self.configure(config)
        self._clock = clock
        self._trusted = trusted
        self._note = note
        self._held_open = held_open
        # No SimpleQueue: its `get` waits for ever if the thread is held up past the timeout.
        self._inbox: queue.Queue[tuple[Order, Future[Any]]] = queue.Queue()
        self._presented: Future[Any] | None = None
        self._beat_at_s = NEVER
        self._stopped = False
        self.state = DoorState(lockdown=lockdown)

    def configure(self, config: Config) -> None:
        # A door that we do not lock cannot be called forced.
        self._timing = config.lock or Timing(forced_open_alarm=False)

    def reconsider_schedule(self) -> None:
        """At the next turn, rather than the next beat."""
        self._schedule_changed.set()

    def post(self, order: Order) -> Future[Any]:
        done: Future[Any] = Future()
        self._inbox.put((order, done))
        if self._stopped:
            self._refuse_waiting()
        return done

    def tell(self, order: Order) -> Any:
        """Returns once `state` shows the order's effect."""
        return self.post(order).result(DONE_WAIT_S)

    def run(self, finished: Callable[[], bool], on_read: Callable[[Read], object]) -> None:
        """However it ends, the door is locked before anything else is shut down."""
        try:
            while not finished():
                self._sense(on_read)
                self._apply(Tick())
                self._beat()
                with suppress(queue.Empty):
                    self._obey(*self._inbox.get(timeout=TURN_S))
        finally:
            self._stopped = True
            self._refuse_waiting()
            if self._hardware.lock:
                self._hardware.lock.set(False)
                if self.state.released:
                    self._note(EventBody(event="locked"))
            self.state = DoorState(lockdown=self.state.lockdown, open=self.state.open)

    def _sense(self, on_read: Callable[[Read], object]) -> None:
        inputs, reader = self._hardware.inputs, self._hardware.reader
        for stimulus in inputs.poll(self._clock.monotonic()) if inputs else ():
            self._apply(stimulus)
        for readers in self._hardware.card_readers:
            for read in readers.poll():
                on_read(read)
        if reader:
            reader.tamper = self.state.tamper
            if (answer := reader.poll()) and self._presented:
                self._presented.set_result(answer)
                self._presented = None

    def _obey(self, order: Order, done: Future[Any]) -> None:
        match order:
            case Present(card):
                assert self._hardware.reader
                self._presented = done
                self._hardware.reader.present(card)
                return
            case Show(cue, direction):
                if self._hardware.signals and direction == "in":
                    self._hardware.signals.show(cue, self._clock.monotonic())
                for readers in self._hardware.card_readers:
                    readers.show(cue, direction)
            case Lockdown(False):
                self._follow_schedule()
                self._apply(order)
            case _:
                self._apply(order)
        done.set_result(None)

    def _apply(self, stimulus: Stimulus) -> None:
        state, events = step(self.state, stimulus, self._clock.monotonic(), self._timing)
        if self._hardware.lock:
            self._hardware.lock.set(state.released)
        self.state = state
        for event in events:
            if self._hardware.lock or event not in ("released", "locked"):
                self._note(EventBody(event=event))
        if self._hardware.signals:
            self._hardware.signals.update(state)

    def _beat(self) -> None:
        """The watchdog is fed here and nowhere else, so it bites when the lock is unattended."""
        due = self.state.now_s >= self._beat_at_s
        self._follow_schedule(due)
        if due:
            systemd.notify("READY=1\nWATCHDOG=1" if self._beat_at_s == NEVER else "WATCHDOG=1")
            self._beat_at_s = self.state.now_s + BEAT_S

    def _follow_schedule(self, due: bool = False) -> None:
        if due or self._schedule_changed.is_set():
            self._schedule_changed.clear()
            self._apply(Schedule(self._held_open(self._trusted.now())))

    def _refuse_waiting(self) -> None:
        presented, self._presented = self._presented, None
        waiting = [presented] if presented else []
        with suppress(queue.Empty):
            while True:
                waiting.append(self._inbox.get_nowait()[1])
        for done in waiting:
            done.set_exception(DoorStopped("the door is stopping"))

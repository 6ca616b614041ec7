"""A door whose key, databases or model cannot be used admits nobody, and stays at its post.

Exit and fire release work, the fault is an alarm, and the door starts by itself once it is cured.
So it takes a lockdown meanwhile.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing

from facelatch.config import Config
from facelatch.control.local_socket import listening
from facelatch.control.requests import Coach, ControlError, GetStatus, Reply, Request, SetLockdown
from facelatch.daemon import systemd
from facelatch.daemon.hardware import Hardware
from facelatch.daemon.journal_writer import MAX_WAITING, Waiting
from facelatch.daemon.loop import DoorLoop
from facelatch.daemon.status import of_wires
from facelatch.door.clock import Clock, TrustedClock
from facelatch.door.lockdown import in_lockdown, remember_lockdown
from facelatch.door.machine import Lockdown
from facelatch.errors import FacelatchError
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.link.uplink import Uplink
from facelatch.messages.log import EventBody
from facelatch.messages.status import Status, Timings

log = logging.getLogger(__name__)

RETRY_S = 5.0


class Standby:
    """What happens meanwhile is put in `missed`, for the journal."""

    def __init__(
        self, home: Home, config: Config, hardware: Hardware, clock: Clock, missed: Waiting
    ) -> None:
        self._home, self._config, self._hardware = home, config, hardware
        self._clock, self._trusted, self._missed = clock, TrustedClock(clock), missed
        self._door = DoorLoop(
            hardware, config, clock, self._trusted, self._note, lockdown=in_lockdown(home)
        )
        self._uplink: Uplink | None = None
        self._fault = ""
        self._cured = False

    def run(self, fault: str, attempt: Callable[[], None], stopping: threading.Event) -> None:
        """Until `attempt` succeeds, but never while the lock is released for someone."""
        self._note(EventBody(event="standby", detail=fault))
        self._report(fault)
        ending = threading.Event()
        with ExitStack() as later:
            if mqtt := self._config.mqtt:
                nothing = later.enter_context(closing(Journal.empty(self._config.door.id)))
                self._uplink = Uplink(mqtt, self._config.door.id, nothing, self._status)
                self._uplink.start()
                later.callback(self._uplink.stop)
            trying = threading.Thread(target=self._keep_trying, args=[attempt, ending], daemon=True)
            trying.start()
            later.callback(trying.join)
            later.callback(ending.set)
            self._door.run(
                lambda: stopping.is_set() or (self._cured and not self._door.state.released),
                lambda _card: None,
            )
        systemd.notify("STATUS=")

    def _keep_trying(self, attempt: Callable[[], None], ending: threading.Event) -> None:
        """On a read-only disk there can be no socket, so that too is tried again."""
        with ExitStack() as held:
            answering = False
            while not ending.is_set():
                try:
                    if not answering:
                        held.close()
                        held.enter_context(self._home.locked(RETRY_S))
                        held.enter_context(listening(self._home, self._answer))
                        answering = True
                    attempt()
                    self._cured = True
                except (FacelatchError, OSError) as error:
                    self._report(str(error))
                ending.wait(RETRY_S)

    def _report(self, fault: str) -> None:
        if fault != self._fault:
            log.error("nobody is admitted: %s", fault)
            systemd.notify(f"STATUS=nobody is admitted: {fault}")
        self._fault = fault

    def _note(self, event: EventBody) -> None:
        if len(self._missed) < MAX_WAITING:
            self._missed.append((event, self._clock.wall()))

    def _answer(self, request: Request, _: Coach) -> Reply:
        if isinstance(request, SetLockdown) and request.active:
            self._lock_down()
        elif not isinstance(request, GetStatus):
            raise ControlError(f"the door is standing by, since {self._fault}")
        return Reply(status=self._status())

    def _lock_down(self) -> None:
        """Only the flag reaches the door that starts, and nobody is admitted until then."""
        try:
            remember_lockdown(self._home, True)
        except OSError as error:
            raise ControlError(f"the lockdown cannot be saved: {error.strerror}") from None
        self._door.tell(Lockdown(True))

    def _status(self) -> Status:
        door = self._door.state
        return Status(
            **of_wires(self._config, self._hardware, door, self._uplink),
            camera="starting",
            clock="trusted" if self._trusted.now() else "untrusted",
            model="none",
            networks="starting",
            gallery_version=0,
            people=0,
            backlog=len(self._missed),
            timings=Timings(),
            alarms={"standby": f"nobody is admitted: {self._fault}"} | door.alarms,
        )

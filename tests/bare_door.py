"""A door with no camera and no lock, for tests and benchmarks that need many."""

from contextlib import ExitStack, closing
from datetime import datetime, timezone
from pathlib import Path

from facelatch.config import open_home
from facelatch.control.gallery_writer import GalleryWriter
from facelatch.control.recognition import RecognizerState
from facelatch.control.requests import Coach, ControlError
from facelatch.door.lockdown import in_lockdown, remember_lockdown
from facelatch.fleet.hub_client import HubClient, Stores
from facelatch.fleet.membership import Membership
from facelatch.gallery.store import Gallery
from facelatch.link.journal import Journal
from facelatch.link.uplink import Uplink
from facelatch.messages.log import EventBody
from facelatch.messages.status import Status, Timings


class RightClock:
    def wall(self):
        return datetime.now(timezone.utc)

    now = wall


class BareDoor:
    """Gallery, journal, uplink and hub client are the daemon's own. This stands in for the rest."""

    def __init__(self, folder: Path) -> None:
        self.home, self.config = home, config = open_home(folder)
        membership = Membership.read(home)
        assert membership and config.mqtt
        self.released: list[float | None] = []  # a hold's seconds, or None for an unlock
        self.alarms: dict[str, str] = {}
        self.notices: dict[str, str] = {}
        self.key_binding = home.binding
        self.clock = self.trusted = RightClock()
        self.camera, self.recognizer = self, RecognizerState()
        self._later = later = ExitStack()
        later.enter_context(home.locked(30))
        self.gallery = later.enter_context(closing(Gallery.open(home)))
        self.journal = later.enter_context(closing(Journal.open(home, config.door.id)))
        self._gallery_writer = GalleryWriter(self.gallery, self.journal, self.note)
        stores = Stores(self.gallery, self._gallery_writer, self.journal, own_model_id="0" * 12)
        self.hub_client = HubClient(home, config, membership, stores, self)
        self.uplink = Uplink(
            config.mqtt, config.door.id, self.journal, self.status, self.hub_client
        )
        self.hub_client.start()
        self.uplink.start()
        later.callback(self.uplink.stop)
        later.callback(self.hub_client.stop)

    def close(self) -> None:
        self._later.close()

    def status(self) -> Status:
        return Status(
            door=self.config.door.id,
            software="bare",
            lock="locked",
            contact="none",
            mode="lockdown" if in_lockdown(self.home) else "normal",
            camera="failed" if "camera" in self.alarms else "ok",
            clock="trusted",
            broker="connected" if self.uplink.connected else "away",
            model=self.hub_client.model_id,
            gallery_version=self._gallery_writer.version,
            people=self._gallery_writer.size,
            backlog=self.journal.backlog,
            timings=Timings(),
            alarms=self.alarms | self.hub_client.alarms,
            notices=self.notices,
            key_binding=self.key_binding,
        )

    def note(self, event: EventBody) -> None:
        self.record(event)

    def record(self, event: EventBody) -> bool:
        self.journal.append(event, self.clock.wall())
        return True

    def set_lockdown(self, active: bool) -> None:
        remember_lockdown(self.home, active, by="hub")

    def configure(self, config, calendars):
        self.config, self.calendars = config, calendars

    def want(self, wanted):
        self.recognizer = RecognizerState(wanted.model_id)

    def unlock(self) -> None:
        self.released.append(None)

    def hold_open(self, seconds: float) -> None:
        self.released.append(seconds)

    def stop_own_scan(self) -> None:
        pass

    def scan(self, limit_s: float, coach: Coach) -> bytes:
        raise ControlError("this door has no camera")

"""The fleet at a glance, in a fixed number of queries."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from django.utils import timezone

from facelatch.messages.status import KEY_PROTECTION, networks_notice
from facelatch.messages.sync import Heartbeat
from facelatch_hub.assignments.removals import unconfirmed_counts
from facelatch_hub.models import Alert, Door, Site

Connection = Literal["invited", "online", "offline", "revoked"]
Sync = Literal["in step", "behind", "under review", "none"]

WORKER_SILENCE = timedelta(seconds=30)
MAX_NOTICE = 400


@dataclass(frozen=True)
class DoorView:
    """`report` is the door's last word: its `status`, and which commands it `allows`."""

    door: Door
    report: Heartbeat | None
    alerts: list[Alert]
    unconfirmed_removals: int

    @property
    def connection(self) -> Connection:
        board = self.door.board
        if board is None:
            return "revoked"
        if board.last_seen is None:
            return "invited"
        return "online" if board.online else "offline"

    @property
    def sync(self) -> Sync:
        board = self.door.board
        if board is None or board.last_seen is None:
            return "none"
        if board.awaits_review:
            return "under review"
        return "in step" if board.in_step else "behind"

    @property
    def lacks(self) -> str | None:
        """Why it recognises less well than it could."""
        return networks_notice(self.report.status.networks) if self.report else None

    @property
    def key_protection(self) -> str | None:
        """What its keys are bound to, and what that protects against."""
        if not (self.report and self.door.board):
            return None
        binding = self.report.status.key_binding
        return KEY_PROTECTION[binding] if binding else "not known to be bound, as before 0.3.0"

    @property
    def notices(self) -> list[str]:
        """What else could be better, in the door's own words."""
        told = self.report.status.notices if self.report and self.door.board else {}
        return [told[name][:MAX_NOTICE] for name in ("capacity", "camera") if name in told]

    @property
    def needs_attention(self) -> bool:
        return bool(self.alerts) or self.connection == "offline"


def overview(name: str | None = None) -> list[DoorView]:
    """Trouble first, revoked doors last; or just the door of that name."""
    alerts = defaultdict(list)
    for alert in open_alerts():
        alerts[alert.door_id].append(alert)
    removals = unconfirmed_counts()
    doors = Door.objects.select_related("board__door").order_by("name")
    views = [
        DoorView(
            door,
            door.board.latest if door.board else None,
            alerts[door.pk],
            removals.get(door.pk, 0),
        )
        for door in (doors if name is None else doors.filter(name=name))
    ]
    return sorted(views, key=lambda view: (view.door.board is None, not view.needs_attention))


def open_alerts() -> list[Alert]:
    return list(Alert.objects.filter(cleared=None).select_related("door").order_by("pk"))


def worker_is_up() -> bool:
    """Whether a worker has lately been in touch with the broker. If not, all above is old news."""
    seen = Site.objects.get().worker_seen
    return seen is not None and abs(timezone.now() - seen) < WORKER_SILENCE

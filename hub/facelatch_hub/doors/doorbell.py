"""Who is ringing now."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from facelatch_hub.models import Door, Event

RINGS_FOR = timedelta(seconds=90)
OLDEST = timedelta(minutes=5)  # by the door's clock: any older, and it came from a backlog


def ringing() -> list[Event]:
    """Each door's latest ring, unless the door has been released since. Oldest first."""
    lately = Event.objects.filter(received__gte=timezone.now() - RINGS_FOR)
    since = lately.filter(journal=OuterRef("journal"), seq__gt=OuterRef("seq"))
    rings = lately.filter(~Exists(since.filter(what="released")), what="doorbell")
    latest = {e.door_id: e for e in rings.select_related("door__board").order_by("received", "seq")}
    return [ring for ring in latest.values() if _is_recent(ring)]


def is_news(ring: Event) -> bool:
    """Before it is stored: whether it is a new caller's, who may still be there."""
    unanswered = any(each.door_id == ring.door_id for each in ringing())
    return _is_recent(ring) and not unanswered


def _is_recent(ring: Event) -> bool:
    return ring.time >= _now_at(ring.door) - OLDEST


def _now_at(door: Door) -> datetime:
    """By its own clock, right or wrong."""
    board, now = door.board, timezone.now()
    if board and board.last_seen and (report := board.latest):
        return report.time + (now - board.last_seen)
    return now

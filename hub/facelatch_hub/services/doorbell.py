"""Who is ringing now."""

from datetime import datetime, timedelta

from django.utils import timezone

from facelatch_hub.models import Door, Event

RINGS_FOR = timedelta(seconds=90)
OLDEST = timedelta(minutes=5)  # by the door's clock: any older, and it came from a backlog


def ringing() -> list[Event]:
    """Each door's latest ring, unless the door has been released since. Oldest first."""
    lately = Event.objects.filter(received__gte=timezone.now() - RINGS_FOR)
    rings = lately.filter(what="doorbell").select_related("door__board").order_by("received", "seq")
    return [
        ring
        for ring in {ring.door_id: ring for ring in rings}.values()
        if ring.time >= _now_at(ring.door) - OLDEST
        and not lately.filter(what="released", journal=ring.journal_id, seq__gt=ring.seq).exists()
    ]


def _now_at(door: Door) -> datetime:
    """By its own clock, right or wrong."""
    board, now = door.board, timezone.now()
    if board and board.last_seen and (report := board.latest):
        return report.time + (now - board.last_seen)
    return now

"""Who is ringing now."""

from datetime import timedelta

from django.utils import timezone

from facelatch_hub.models import Event

RINGS_FOR = timedelta(seconds=90)
OLDEST = timedelta(minutes=5)  # by the door's clock: any older, and it came from a backlog


def ringing() -> list[Event]:
    """Each door's latest ring, unless the door has been released since. Oldest first."""
    now = timezone.now()
    lately = Event.objects.filter(time__gte=now - OLDEST, received__gte=now - RINGS_FOR)
    rings = lately.filter(what="doorbell").select_related("door").order_by("received", "seq")
    return [
        ring
        for ring in {ring.door_id: ring for ring in rings}.values()
        if not lately.filter(what="released", journal=ring.journal_id, seq__gt=ring.seq).exists()
    ]

"""Telling each door that has anti-passback who is behind it."""

import time
from datetime import timedelta

from django.db.models import Count, F, Max, Q, Sum
from django.utils import timezone

from facelatch.messages.passage import MAX_INSIDE, Occupants
from facelatch.messages.sync import Heartbeat
from facelatch_hub.assignments import assignments
from facelatch_hub.doors import areas
from facelatch_hub.events import passage
from facelatch_hub.models import Board, Event, Presence, Sides
from facelatch_hub.sync.connection import Connection

LOOK_S = 0.5
REPEAT_S = 15  # a door that has heard nothing for a minute turns hard anti-passback soft


class OccupantsSender:
    def __init__(self) -> None:
        self.connection = Connection([])
        self._sent: dict[int, tuple[object, float]] = {}  # by door: of what state, and when

    def turn(self) -> None:
        watched = Sides.objects.exclude(inner__anti_passback="off").exclude(door__board=None)
        if not watched.exists():
            return
        self.connection.gather(0)  # which keeps it alive
        presence = Presence.objects.aggregate(
            Count("area"), Sum("area"), Max("since"), Max("forgiven")
        )
        unheard = {door.pk for door in passage.unheard_doors()}
        for sides in watched.select_related("inner", "door__board__door"):
            board = sides.door.board
            if not (board and board.online and (report := board.latest)):
                continue
            state = presence, unheard, report.connection, sides.door.revision
            before, sent_s = self._sent.get(sides.pk, (None, 0.0))
            if state != before or time.monotonic() - sent_s >= REPEAT_S:
                self.connection.send_sealed(board, _occupants(sides, board, report, unheard))
                self._sent[sides.pk] = state, time.monotonic()


def _occupants(sides: Sides, board: Board, report: Heartbeat, unheard: set[int]) -> Occupants:
    """The door learns only of people whom it holds."""
    assert board.last_seen
    # Read first: a passage stored in between is then told too early, and never too late.
    entries = Event.objects.filter(journal__door=sides.door, journal__journal_id=report.journal_id)
    heard_seq = entries.aggregate(last=Max("seq"))["last"] or 0
    behind, now = areas.behind(sides.inner_id, sides.outer_id), timezone.now()
    inside = Presence.objects.filter(
        Q(forgiven=None) | Q(forgiven__lt=F("since")),
        area__in=behind,
        since__gt=now - timedelta(seconds=sides.inner.reset_s),
        person__in=assignments.people_at(sides.door),
    )
    latest = inside.order_by("-since").values_list("person", "since")[:MAX_INSIDE]
    ways_out = Sides.objects.filter(Q(inner__in=behind) | Q(outer__in=behind))
    return Occupants(
        connection=report.connection,
        sent_s=report.connected_s + (now - board.last_seen).total_seconds(),
        journal_id=report.journal_id,
        heard_seq=heard_seq,
        sure=not ways_out.filter(door__in=unheard - {sides.pk}).exists(),
        ages_s={person: max(0, (now - since).total_seconds()) for person, since in latest},
    )

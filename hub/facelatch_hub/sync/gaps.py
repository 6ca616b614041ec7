"""Finding what is missing from each door's log, and asking for it again."""

import time
from collections.abc import Iterator
from uuid import uuid4

from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from facelatch.messages.upkeep import Backfill, Resend
from facelatch_hub.alerts import alerts
from facelatch_hub.common.authorisation import SYSTEM, changing, in_steps
from facelatch_hub.events import events
from facelatch_hub.models import Board, Event, Journal, Role
from facelatch_hub.sync import ingest

PATIENCE_S = 2.0  # for entries that are merely late
ASK_AGAIN_S = 10.0
WALK = 2000
JOURNALS_AT_ONCE = 300


class Gaps:
    def __init__(self) -> None:
        self._stuck: dict[int, tuple[int, float]] = {}  # by journal: where, and when to ask

    def look(self) -> Iterator[tuple[Board, Resend]]:
        later = Event.objects.filter(journal=OuterRef("pk"), seq__gt=OuterRef("complete_seq"))
        unsettled = Journal.objects.filter(Q(sent_seq__gt=F("complete_seq")) | Exists(later))
        journals = list(unsettled.select_related("door__board__door"))
        waiting = _advance(journals)
        now_s, was, self._stuck = time.monotonic(), self._stuck, {}
        for journal in waiting:
            seq, ask_at_s = was.get(journal.pk, (-1, 0.0))
            if seq != journal.complete_seq:
                ask_at_s = now_s + PATIENCE_S
            board = journal.door.board
            if now_s >= ask_at_s and board and board.online:
                ask_at_s = now_s + ASK_AGAIN_S
                if board.latest and board.latest.journal_id == journal.journal_id:
                    yield board, _resend(journal)
            self._stuck[journal.pk] = journal.complete_seq, ask_at_s

    def fill(self, board: Board, backfill: Backfill) -> Resend | None:
        """Returns the next request, if the gap goes on."""
        ingest.store((board, entry) for entry in backfill.entries)
        with changing(SYSTEM, Role.ADMINISTRATOR):
            journal = board.door.journals.filter(journal_id=backfill.journal_id).first()
            if not (journal and backfill.after_seq <= journal.complete_seq < backfill.through_seq):
                return None
            _close(journal, backfill.through_seq)
        return _resend(journal) if _advance([journal]) else None


def _resend(journal: Journal) -> Resend:
    return Resend(journal_id=journal.journal_id, after_seq=journal.complete_seq)


def _advance(journals: list[Journal]) -> list[Journal]:
    """Count in what has arrived. Returns the journals that still lack something."""
    moved, waiting = [], []
    for journal in journals:
        start, hole = journal.complete_seq, False
        seqs = journal.events.order_by("seq").values_list("seq", flat=True)
        size = 1  # one that is stuck costs a single row
        while not hole and (some := list(seqs.filter(seq__gt=journal.complete_seq)[:size])):
            size = WALK
            for seq in some:
                if hole := seq > journal.complete_seq + 1:
                    break
                journal.complete_seq = seq
        if journal.complete_seq > start:
            moved.append(journal)
        if hole or journal.complete_seq < journal.sent_seq:
            waiting.append(journal)
    for batch in in_steps(moved, JOURNALS_AT_ONCE):
        with changing(SYSTEM, Role.ADMINISTRATOR):
            for journal in batch:
                behind = Journal.objects.filter(
                    pk=journal.pk, complete_seq__lt=journal.complete_seq
                )
                behind.update(complete_seq=journal.complete_seq)
    return waiting


def _close(journal: Journal, through: int) -> None:
    """The door has sent all that it has up to `through`, so the rest of that is lost for good."""
    span = journal.events.filter(seq__gt=journal.complete_seq, seq__lte=through)
    lost = through - journal.complete_seq - span.values("seq").distinct().count()
    # What a door dropped by age before it ever joined was never ours to lose.
    if lost and journal.complete_seq:
        journal.lost += lost
        detail = f"{lost:,} log entries up to number {through} are no longer at the door"
        event = Event(
            journal=journal,
            seq=through,
            entry_id=str(uuid4()),
            door_id=journal.door_id,
            time=timezone.now(),
            result=Event.Result.EVENT,
            what="log_lost",
            reason=detail,
        )
        events.append([event])
        alerts.raise_once(journal.door_id, "log_lost", detail)
    journal.complete_seq = through
    journal.save(update_fields=["complete_seq", "lost"])

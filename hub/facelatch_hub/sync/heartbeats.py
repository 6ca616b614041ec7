"""What a door's report changes at the hub."""

import time
from collections import deque
from collections.abc import Collection
from datetime import datetime
from itertools import islice
from operator import attrgetter

from django.db import connection
from django.utils import timezone

from facelatch.messages.sync import FIRST_ID, Heartbeat, Report
from facelatch_hub.access import lockdown, policy
from facelatch_hub.assignments.assignments import wake
from facelatch_hub.common.authorisation import SYSTEM, changing, give_way
from facelatch_hub.doors import board_replacement
from facelatch_hub.models import Board, Confirmation, Door, Journal, Role, Site
from facelatch_hub.models.doors import new_id
from facelatch_hub.sync import adoption, reconciliation
from facelatch_hub.sync.comparison import Comparison

PAST_RUNS_KEPT = 20
REPORTS_AT_ONCE, STEP_S = 1000, 0.2

_HEARTBEAT = set(Heartbeat.model_fields)
_READ = (
    "door_id",
    "run",
    "serial",
    "confirmed_version",
    "review",
    "audit_after",
    "setup",
    "trusted_settings",
)
_WRITTEN = attrgetter("report", "run", "serial", "in_step_revision", "confirmed_version", "pk")


def take(compared: list[tuple[Comparison, datetime]]) -> None:
    """Each with when it was heard. Many share a statement, since it is those that cost."""
    waiting = deque(compared)
    while waiting:
        with changing(SYSTEM, Role.ADMINISTRATOR) as site:
            _take_some(site, waiting)
        if waiting:
            give_way()


def _take_some(site: Site, waiting: deque[tuple[Comparison, datetime]]) -> None:
    until_s, next_ones = time.monotonic() + STEP_S, list(islice(waiting, REPORTS_AT_ONCE))
    serving = Board.objects.filter(retired=None).only(*_READ)
    boards = serving.in_bulk({found.board.pk for found, _ in next_ones})
    changed, journals, confirmations, caught_up = {}, {}, [], []
    for found, heard in next_ones:
        waiting.popleft()
        board, report = boards.get(found.board.pk), found.report
        if board is None or not _counts(board, report):
            continue
        changed[board.pk] = board
        journals[board.door_id, report.journal_id] = report.sent_seq
        board.report = report.model_dump_json(include=_HEARTBEAT)
        board.last_seen = heard
        board_replacement.note_report(board, report)
        confirmations += _note_agreement(board, found)
        refusing = {"settings", "model"} & report.status.alarms.keys()  # which has its own alert
        if board.in_step_revision is not None or (refusing and found.follows):
            caught_up.append(board.pk)
        if found.board.door.inherited:
            policy.learn_own_settings(board.door, board.trusted_settings or {})
        _review(site, board, found)
        if time.monotonic() > until_s:  # as after a few that are under review
            break
    _save(changed.values())
    Board.objects.filter(pk__in=caught_up, behind_since__isnull=False).update(behind_since=None)
    _note_journals(journals)
    Confirmation.objects.bulk_create(confirmations)


def _save(boards: Collection[Board]) -> None:
    """In plain SQL, since the ORM takes ten times as long over a thousand rows."""
    as_stored = connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE hub_board SET connected = TRUE, last_seen = %s, report = %s, run = %s,"
            " serial = %s, in_step_stamp = %s, confirmed_version = %s WHERE id = %s",
            [(as_stored(each.last_seen), *_WRITTEN(each)) for each in boards],
        )


def _counts(board: Board, report: Report) -> bool:
    """A new run counts once it repeats the challenge, so neither clock nor counter has a say."""
    if report.run == board.run and report.serial <= board.serial:
        return False
    if report.run != board.run:
        if report.challenge != board.challenge:
            return False
        if report.run in board.past_runs and not board.copied:  # it was thought to have ended
            board.copied = timezone.now()
            SYSTEM.record("door_copied", door=board.door)
        if not board.copied:
            board.challenge = new_id()
        board.past_runs = [board.run, *board.past_runs][:PAST_RUNS_KEPT]
        board.save(update_fields=["past_runs", "challenge", "copied"])
    board.run, board.serial = report.run, report.serial
    return True


def _note_journals(sent: dict[tuple[int, str], int]) -> None:
    stored = Journal.objects.filter(door__in={door_id for door_id, _ in sent})
    known = set(stored.values_list("door", "journal_id", "sent_seq"))
    Journal.objects.bulk_create(
        (
            Journal(door_id=door_id, journal_id=journal_id, sent_seq=seq)
            for (door_id, journal_id), seq in sent.items()
            if (door_id, journal_id, seq) not in known
        ),
        update_conflicts=True,
        unique_fields=["door", "journal_id"],
        update_fields=["sent_seq"],
    )


def _note_agreement(board: Board, found: Comparison) -> list[Confirmation]:
    """The comparison may be older than the door's revision. It then confirms only what it saw."""
    board.in_step_revision = found.board.door.revision if found.agrees else None
    if board.review or found.held_back:
        return []
    before, board.confirmed_version = board.confirmed_version, found.confirmed_version
    news = found.confirms_a_removal and found.confirmed_version > before
    return [Confirmation(door_id=board.door_id, version=found.confirmed_version)] if news else []


def _review(site: Site, board: Board, found: Comparison) -> None:
    report, before = found.report, (board.review, board.audit_after)
    if found.lost_future and not found.board.review and not board.review:
        board.review, board.audit_after, board.audited = Board.Review.RESTORED, FIRST_ID, None
        Door.objects.filter(pk=board.door_id).update(lockdown_known=False)
    elif board.review == Board.Review.JOINED and not (report.people or board.audited):
        board.review, board.audit_after = Board.Review.NONE, None
    elif board.review and report.holdings and report.holdings.after == board.audit_after:
        reconciliation.compare(site, board, report.holdings)
    if board.review != before[0] or not found.board.door.lockdown_known:
        lockdown.learn_from_door(board.door, report.policy.lockdown)
    if (board.review, board.audit_after) != before:
        board.save(update_fields=["review", "audit_after", "audited"])
        wake(Door.objects.filter(pk=board.door_id))
    for handover in report.handovers:
        adoption.keep_handover(board.door, handover.id, handover.person)
        board.refresh_from_db(fields=["review", "audit_after"])

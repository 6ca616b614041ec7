"""What a door's report changes at the hub."""

from datetime import datetime

from django.utils import timezone

from facelatch.messages.sync import FIRST_ID, Heartbeat, Report
from facelatch_hub.models import Board, Confirmation, Door, Journal, Role, Site
from facelatch_hub.models.doors import new_id
from facelatch_hub.services import bringing, policy
from facelatch_hub.services.acting import SYSTEM, changing
from facelatch_hub.services.placing import wake
from facelatch_hub.worker import audits
from facelatch_hub.worker.comparison import Comparison

PAST_RUNS_KEPT = 20


def take(compared: list[tuple[Comparison, datetime]]) -> None:
    """Each with when it was heard. One transaction for all, since it is the commit that costs."""
    with changing(SYSTEM, Role.ADMINISTRATOR) as site:
        serving = Board.objects.filter(retired=None).select_related("door")
        boards = serving.in_bulk({found.board.pk for found, _ in compared})
        for found, heard in compared:
            board, report = boards.get(found.board.pk), found.report
            if board is None or not _counts(board, report):
                continue
            _note_journal(board.door, report, board.latest)
            board.report = report.model_dump_json(include=set(Heartbeat.model_fields))
            board.last_seen, board.connected = heard, True
            _note_agreement(board, found)
            policy.learn_own_settings(board.door, report.own)
            _review(site, board, found)
            board.save()
            for handover in report.handovers:
                bringing.keep_handover(board.door, handover.id, handover.person)
                board.refresh_from_db()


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
    board.run, board.serial = report.run, report.serial
    return True


def _note_journal(door: Door, report: Report, before: Heartbeat | None) -> None:
    if not before or (before.journal_id, before.sent_seq) != (report.journal_id, report.sent_seq):
        Journal.objects.bulk_create(
            [Journal(door=door, journal_id=report.journal_id, sent_seq=report.sent_seq)],
            update_conflicts=True,
            unique_fields=["door", "journal_id"],
            update_fields=["sent_seq"],
        )


def _note_agreement(board: Board, found: Comparison) -> None:
    """The comparison may be older than the door's stamp. It then confirms only what it saw."""
    board.in_step_stamp = found.board.door.stamp if found.agrees else None
    if found.agrees:
        board.behind_since = None
    if board.review or found.held_back:
        return
    if found.confirms_a_removal and found.confirmed_version > board.confirmed_version:
        Confirmation.objects.create(door=board.door, version=found.confirmed_version)
    board.confirmed_version = found.confirmed_version


def _review(site: Site, board: Board, found: Comparison) -> None:
    report, before = found.report, (board.review, board.audit_after)
    if found.lost_future and not found.board.review and not board.review:
        board.review, board.audit_after, board.audited = Board.Review.RESTORED, FIRST_ID, None
    elif board.review == Board.Review.JOINED and not (report.people or board.audited):
        board.review, board.audit_after = Board.Review.NONE, None
    elif board.review and report.holdings and report.holdings.after == board.audit_after:
        audits.compare(site, board, report.holdings)
    if (board.review, board.audit_after) != before:
        wake(Door.objects.filter(pk=board.door_id))

"""What a door's report changes at the hub."""

from datetime import timedelta

from django.db.models import F, Sum
from django.utils import timezone

from facelatch.messages.sync import FIRST_ID, Position, Report
from facelatch_hub.models import Board, Door, Journal, Placement, Role, Site
from facelatch_hub.services import policy, review
from facelatch_hub.services.acting import SYSTEM, changing
from facelatch_hub.worker import audits

LONGEST_AUDIT_PAUSE_S = 3600


def take(fresh: list[tuple[str, Report]]) -> None:
    """One transaction for them all, since it is the commit that costs."""
    with changing(SYSTEM, Role.ADMINISTRATOR) as site:
        serving = Board.objects.filter(retired=None).select_related("door")
        boards, offers = serving.in_bulk({board_id for board_id, _ in fresh}), policy.offers()
        for board_id, report in fresh:
            board = boards.get(board_id)
            before = board.latest if board else None
            if board is None or (before and report.serial <= before.serial):
                continue
            if not before or before.nonce != report.nonce:
                board.paged = None
            _note_journal(board.door, report, before)
            _note_position(site, board, report)
            if report.policy != policy.policy_of(board.door, site, offers):
                board.in_step_version = None
            elif _holds_what_it_should(site, board, report, before):
                board.in_step_version, board.behind_since = board.door.version, None
            # Faces and names are used once, and not kept with the report.
            board.report = report.model_dump_json(exclude={"holdings", "handovers"})
            board.last_seen, board.connected, board.unanswered = timezone.now(), True, True
            board.save()
            for handover in report.handovers:
                review.keep_handover(board.door, handover.id, handover.person)
                board.refresh_from_db()
        _confirm([board.door_id for board in boards.values() if board.audit_after is None])


def is_foreign(position: Position, site: Site, door: Door) -> bool:
    """Whether it was reached with another hub, or in a future that this database has lost."""
    return position.epoch != site.epoch or max(position.urgent, position.additions) > door.version


def _note_journal(door: Door, report: Report, before: Report | None) -> None:
    if not before or (before.journal_id, before.sent_seq) != (report.journal_id, report.sent_seq):
        Journal.objects.bulk_create(
            [Journal(door=door, journal_id=report.journal_id, sent_seq=report.sent_seq)],
            update_conflicts=True,
            unique_fields=["door", "journal_id"],
            update_fields=["sent_seq"],
        )


def _note_position(site: Site, board: Board, report: Report) -> None:
    position = report.position
    if not is_foreign(position, site, board.door):
        board.urgent_cursor, board.additions_cursor = position.urgent, position.additions
        if report.holdings and report.holdings.after == board.audit_after:
            audits.compare(site, board, position, report.holdings)
        return
    board.urgent_cursor = board.additions_cursor = 0
    board.in_step_version = None
    if not board.review and (report.people or position.epoch == site.epoch):
        turned_back = position.epoch == site.epoch
        board.review = Board.Review.RESTORED if turned_back else Board.Review.JOINED
        board.review_version = board.door.version
    board.audit_after = FIRST_ID if board.review else None


def _holds_what_it_should(site: Site, board: Board, report: Report, before: Report | None) -> bool:
    """A door that has read everything, and still differs, is audited."""
    door = board.door
    behind = min(board.urgent_cursor, board.additions_cursor) < door.version
    if behind or board.review or board.audit_after or is_foreign(report.position, site, door):
        return False
    if board.in_step_version == door.version and before and before.digest == report.digest:
        return True
    if report.digest == (door.placements.aggregate(sum=Sum("fingerprint"))["sum"] or 0):
        board.audits = 0
        return True
    board.in_step_version = None
    # Ever more seldom, in case it is something that sending people again does not cure.
    pause = timedelta(seconds=min(4 ** min(board.audits, 10) - 1, LONGEST_AUDIT_PAUSE_S))
    if board.audited is None or timezone.now() - board.audited >= pause:
        board.audit_after, board.audits = FIRST_ID, board.audits + 1
    return False


def _confirm(door_ids: list[int]) -> None:
    Placement.objects.filter(
        door__in=door_ids,
        withdrawn__isnull=False,
        confirmed__isnull=True,
        urgent_version__lte=F("door__board__urgent_cursor"),
    ).update(confirmed=timezone.now())

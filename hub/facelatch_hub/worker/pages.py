"""The next page for each door that waits for one. Removals and lockdown go before any face."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from facelatch.messages.sync import (
    MAX_ADDITIONS,
    MAX_HANDOVERS,
    MAX_URGENT,
    Addition,
    Member,
    Page,
    Policy,
    Position,
    Report,
)
from facelatch_hub.errors import HubError
from facelatch_hub.models import Board, Discrepancy, Door, Placement, Role, Site
from facelatch_hub.services import faces, policy
from facelatch_hub.services.acting import SYSTEM, changing
from facelatch_hub.services.placing import member
from facelatch_hub.worker.reports import is_foreign

log = logging.getLogger(__name__)

# Base64, twice over, makes this 1.8 MB on the wire.
PAGE_BYTES, MEMBER_BYTES = 1_000_000, 4000
LIGHT_AT_ONCE, HEAVY_AT_ONCE = 500, 8
ON_ITS_WAY = timedelta(seconds=15)

_DUE = Q(unanswered=True) | Q(listening=True, door__version__gt=F("urgent_cursor"))
_LIGHT = Q(door__urgent_version__gt=F("urgent_cursor")) | Q(
    door__addition_version__lte=F("additions_cursor")
)


class _Urgent(NamedTuple):
    removals: list[UUID]
    amendments: list[Member]
    through: int


def send_due(send: Callable[[Board, Page], None]) -> bool:
    """Whether any was due. If this worker dies having claimed one, its door just asks again."""
    now = timezone.now()
    # A door on a slow link asks again while its page is on the way. Copies would bury it.
    on_its_way = Q(paged__range=(now - ON_ITS_WAY, now)) & ~_LIGHT
    due = Board.objects.filter(_DUE, retired=None).exclude(on_its_way)
    if not due.exists():
        return False
    due = due.select_related("door").order_by("last_seen")
    with changing(SYSTEM, Role.ADMINISTRATOR) as site:
        light = list(due.filter(_LIGHT)[:LIGHT_AT_ONCE])
        heavy = list(due.exclude(_LIGHT)[: min(HEAVY_AT_ONCE, LIGHT_AT_ONCE - len(light))])
        for some, paged in ((light, {}), (heavy, {"paged": now})):
            claimed = Board.objects.filter(pk__in=[board.pk for board in some])
            claimed.update(unanswered=False, listening=False, **paged)
        offers = policy.offers()
    idle = []
    for board in light + heavy:
        if report := board.latest:
            page = next_page(site, board, report, policy.policy_of(board.door, site, offers))
            send(board, page)
            if not page.moves(report.position, report.policy):
                idle.append(board.pk)
    if idle:
        with changing(SYSTEM, Role.ADMINISTRATOR):
            Board.objects.filter(pk__in=idle).update(listening=True)
    return True


def next_page(site: Site, board: Board, report: Report, wanted: Policy) -> Page:
    """It reads no further than the door's version, so a later change cannot be skipped."""
    door, at = board.door, report.position
    if board.review == Board.Review.RESTORED:
        lockdown = wanted.lockdown or report.policy.lockdown
        wanted = report.policy.model_copy(update={"lockdown": lockdown})

    def page(urgent: int, additions: int, /, **contents: object) -> Page:
        position = Position(epoch=site.epoch, urgent=urgent, additions=additions)
        head = {"nonce": report.nonce, "position": position, "policy": wanted}
        return Page.model_validate(head | {"audit_after": board.audit_after} | contents)

    if is_foreign(at, site, door):  # an empty door needs no removals; any other is audited
        return page(door.version, door.version if board.review else 0)
    removals, amendments, urgent = _urgent(door, at.urgent)
    if board.review:
        # An amendment could widen access as well as narrow it, and a removal cannot.
        removals += [each.id for each in amendments]
        asked = door.discrepancies.filter(kind=Discrepancy.Kind.WANTED, handover=None)
        handovers = list(asked.values_list("person_id", flat=True)[:MAX_HANDOVERS])
        return page(urgent, door.version, removals=removals, wanted=handovers)
    hurry = bool(removals or amendments) or urgent < door.version or wanted != report.policy
    additions, through = _additions(door, at.additions, 0 if hurry else PAGE_BYTES)
    return page(urgent, through, removals=removals, amendments=amendments, additions=additions)


def _urgent(door: Door, after: int) -> _Urgent:
    if door.urgent_version <= after:
        return _Urgent([], [], door.version)
    pending = Placement.objects.filter(door=door, urgent_version__gt=0).filter(
        urgent_version__gt=after, urgent_version__lte=door.version
    )
    columns = "urgent_version", "person", "removed"
    rows = list(pending.order_by("urgent_version").values_list(*columns)[:MAX_URGENT])
    through = rows[-1][0] if len(rows) == MAX_URGENT else door.version
    removals = [person_id for _, person_id, removed in rows if removed]
    if len(removals) == len(rows):
        return _Urgent(removals, [], through)
    amended = pending.filter(urgent_version__lte=through, removed=False).select_related("person")
    return _Urgent(removals, [member(e.person, e.hours, e.face_digest) for e in amended], through)


def _additions(door: Door, after: int, room: int) -> tuple[list[Addition], int]:
    """As many as fit, and at least one if there is any room at all."""
    if door.addition_version <= after:
        return [], door.version
    pending: QuerySet[Placement] = Placement.objects.filter(
        door=door, removed=False, addition_version__gt=after, addition_version__lte=door.version
    ).order_by("addition_version")
    through, taken = door.version, 0
    sizes = pending.values_list("addition_version", "person__face__size")
    for version, size in sizes[: MAX_ADDITIONS + 1 if room else 1]:
        cost = MEMBER_BYTES + (size or 0)
        if not room or taken == MAX_ADDITIONS or (taken and cost > room):
            through = version - 1
            break
        room, taken = max(room - cost, 0), taken + 1
    if not taken:
        return [], through
    chosen = pending.filter(addition_version__lte=through).select_related("person__face")
    return [_addition(each) for each in chosen], through


def _addition(placement: Placement) -> Addition:
    person, face = placement.person, None
    try:
        face = faces.packed(person.face) if person.face_digest else None
    except HubError as error:  # the others must still get through; the door is reported stale
        log.error("%s", error)
    digest = person.face_digest if face else None
    return Addition(member=member(person, placement.hours, digest), face=face)

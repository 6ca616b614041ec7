"""The page that answers a comparison. Whatever may narrow access goes first, and alone."""

import logging
import time
from typing import Any
from uuid import UUID

from facelatch.messages.sync import (
    MAX_HANDOVERS,
    Bucket,
    Erased,
    FaceDelivery,
    Page,
    Position,
    Report,
    bucket_of,
)
from facelatch_hub.credentials import faces
from facelatch_hub.errors import HubError
from facelatch_hub.models import Board, Discrepancy, Face, Withdrawal
from facelatch_hub.sync.comparison import Comparison
from facelatch_hub.sync.desired_state import CachedWithdrawal, DesiredState

log = logging.getLogger(__name__)

PAGE_BYTES = 1_000_000  # base64, twice over, makes this 1.8 MB on the wire
MEMBERS_A_PAGE = 500  # a door's lockdown may have to wait while it stores them
FILLING_S = 0.03  # and every lockdown, while the hub reads them from its database
URGENT_AT_ONCE = 20  # withdrawals; a page that cannot take them all is followed by another

Kind = Withdrawal.Kind


def lockdown_page(board: Board, report: Report) -> Page:
    """It changes nothing else, so it needs no comparison. The door's next report gets one."""
    return Page(
        nonce=report.nonce,
        challenge=board.challenge,
        position=report.position,
        policy=report.policy.model_copy(update={"lockdown": True}),
        more=True,
    )


def urgent_page(found: Comparison, desired: DesiredState) -> Page:
    """The policy, removals, and the few who have just lost something. It may say nothing new."""
    if found.held_back:
        return _review_page(found, desired)
    door, at = found.board.door, found.report.position
    news = [each for each in found.pending if each.version > at.version]
    urgent = [each for each in news if each.urgent]
    gone, buckets, taken = _amendments(found, desired, urgent[:URGENT_AT_ONCE])
    through = min([door.version, *(each.version - 1 for each in urgent[taken:])])
    unread = [each for each in desired.withdrawals(door.pk, at.version) if each.version <= through]
    telling = [each for each in unread if each.telling]
    if found.differing and not (telling or gone or buckets):
        # A new position alone is not worth a write and a report.
        return _page(found, at, exact_cards=desired.exact_cards, more=True)
    removed = {each.version for each in news if each.kind == Kind.REMOVED}
    listed, version = _within_a_page([e for e in telling if e.erased or e.version in removed])
    gone += (one for e in listed if e.version in removed for one in desired.gone(door.pk, e))
    return _page(
        found,
        Position(stamp=door.revision, version=version or through),
        erased=_erasures(listed),
        exact_cards=desired.exact_cards,
        removals=list(dict.fromkeys(gone)),
        buckets=buckets,
        more=len(buckets) < len(found.differing),
    )


def is_urgent(found: Comparison, page: Page) -> bool:
    return bool(page.buckets or page.removals) or page.policy != found.report.policy


def says_nothing(found: Comparison, page: Page) -> bool:
    unmoved = page.position == found.report.position and page.challenge == found.report.challenge
    return unmoved and not (found.held_back or is_urgent(found, page))


def has_bulk(found: Comparison) -> bool:
    return not found.held_back and bool(found.differing or found.report.faces_wanted)


def bulk_page(found: Comparison, desired: DesiredState, urgent: Page) -> Page:
    """Those who lose something, then the new, then their faces. `urgent` had nothing to say."""
    if not found.differing:
        return urgent.model_copy(update={"faces": _faces(found, desired)})
    # From another bucket each time, so that one that never agrees holds up no others.
    start = int(found.report.nonce, 16) % len(found.differing)
    rest = found.differing[start:] + found.differing[:start]
    buckets = _buckets(found, desired, _newest_first(found.pending) or rest)
    more = len(buckets) < len(found.differing)
    door, position = found.board.door, urgent.position
    if position == found.report.position:  # there was nothing to read on the way
        position = Position(stamp=door.revision, version=door.version)
    return urgent.model_copy(update={"buckets": buckets, "more": more, "position": position})


def _newest_first(withdrawals: list[CachedWithdrawal]) -> list[int]:
    """Their buckets."""
    return list(dict.fromkeys(number for each in reversed(withdrawals) for number in each.buckets))


def _amendments(
    found: Comparison, desired: DesiredState, withdrawals: list[CachedWithdrawal]
) -> tuple[list[UUID], tuple[Bucket, ...], int]:
    """Whom to remove, the buckets of the others, and how many of `withdrawals` that covers."""
    gone, numbers = list[UUID](), dict[int, int]()  # each with the first withdrawal that needs it
    for index, each in enumerate(withdrawals):
        leaving = desired.gone(found.board.door_id, each)
        gone += leaving
        for number in (bucket_of(one) for one in each.people if one not in leaving):
            if number in found.differing:
                numbers.setdefault(number, index)
    buckets = _buckets(found, desired, list(numbers))
    return gone, buckets, min(list(numbers.values())[len(buckets) :], default=len(withdrawals))


def _within_a_page(
    withdrawals: list[CachedWithdrawal],
) -> tuple[list[CachedWithdrawal], int | None]:
    """The first of them; and, if that is not all, the version that they lead to."""
    count = 0
    for index, each in enumerate(withdrawals):
        count += len(each.people)
        if count > Withdrawal.MOST_PEOPLE:
            return withdrawals[:index], each.version - 1
    return withdrawals, None


def _erasures(withdrawals: list[CachedWithdrawal]) -> list[Erased]:
    return [Erased.model_validate_json(each.erased) for each in withdrawals if each.erased]


def _review_page(found: Comparison, desired: DesiredState) -> Page:
    """An amendment could widen access as well as narrow it, so each is sent as a removal."""
    board, report, door = found.board, found.report, found.board.door
    read = max(0 if found.lost_future else report.position.version, board.confirmed_version)
    unread = [each for each in desired.withdrawals(door.pk, read) if each.version <= door.version]
    listed, version = _within_a_page(unread)
    position = Position(stamp=door.revision, version=version or door.version)
    removals = [one for each in listed if each.doors >> door.pk & 1 for one in each.people]
    asks: dict[str, Any] = {"more": position.version < board.door.version}
    if not board.review:  # its revision is the evidence, until the review is on record
        position = report.position
    elif found.fresh:
        answered = report.holdings and report.holdings.after == board.audit_after
        asked = board.door.discrepancies.filter(kind=Discrepancy.Kind.WANTED, handover=None)
        asked = asked.exclude(person_id__in=[each.id for each in report.handovers])
        asks["audit_after"] = None if answered else board.audit_after
        asks["wanted"] = list(asked.values_list("person_id", flat=True)[:MAX_HANDOVERS])
    return _page(found, position, erased=_erasures(listed), removals=removals, **asks)


def _page(found: Comparison, position: Position, **contents: Any) -> Page:
    return Page(
        nonce=found.report.nonce,
        challenge=found.board.challenge,
        position=position,
        policy=found.policy,
        **contents,
    )


def _buckets(found: Comparison, desired: DesiredState, numbers: list[int]) -> tuple[Bucket, ...]:
    """As many as fit and can be had quickly, and at least one."""
    buckets, until_s = list[Bucket](), time.monotonic() + FILLING_S
    members, size, whole_days = 0, 0, found.report.takes_whole_days
    for number in numbers:
        bucket, its_size = desired.bucket(found.board.door_id, number, whole_days)
        members, size = members + len(bucket.members), size + its_size
        if buckets and (members > MEMBERS_A_PAGE or size > PAGE_BYTES):
            break
        buckets.append(bucket)
        if time.monotonic() > until_s:
            break
    return tuple(buckets)


def _faces(found: Comparison, desired: DesiredState) -> tuple[FaceDelivery, ...]:
    """Only of those who may pass this door, whatever it asks for."""
    allowed = desired.among(found.board.door_id, found.report.faces_wanted)
    stored = Face.objects.select_related("person")
    deliveries, room = list[FaceDelivery](), PAGE_BYTES
    for person_id, size in Face.objects.filter(pk__in=allowed).values_list("pk", "size"):
        if deliveries and size > room:
            break
        if (face := stored.filter(pk=person_id).first()) and face.person.face_digest:
            try:
                packed = faces.packed(face)
            except HubError as error:  # the others must still get through; the door stays behind
                log.error("%s", error)
                continue
            digest = face.person.face_digest
            deliveries.append(FaceDelivery(id=person_id, digest=digest, face=packed))
            room -= size
    return tuple(deliveries)

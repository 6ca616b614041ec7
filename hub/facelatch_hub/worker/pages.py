"""The page that answers a comparison. Whatever may narrow access goes first, and alone."""

import logging
from typing import Any

from facelatch.messages.sync import (
    MAX_HANDOVERS,
    MAX_REMOVALS,
    Bucket,
    Erased,
    FaceDelivery,
    Page,
    Position,
)
from facelatch_hub.errors import HubError
from facelatch_hub.models import Discrepancy, Face, Placement, Withdrawal
from facelatch_hub.services import door_sets, faces, networks
from facelatch_hub.worker.comparison import Comparison, Wanted

log = logging.getLogger(__name__)

PAGE_BYTES = 1_000_000  # base64, twice over, makes this 1.8 MB on the wire
MEMBERS_A_PAGE = 500  # a door's lockdown may have to wait while it stores them
BUCKETS_AT_ONCE = 4  # more than this is a large change, which doors must take in turn


def urgent_page(found: Comparison, wanted: Wanted) -> Page:
    """The policy, and the few people who have just lost something. It may say nothing new."""
    if found.held_back:
        return _review_page(found, wanted)
    news = [each for each in found.pending if each.version > found.report.position.version]
    removed = [each for each in news if each.kind != Withdrawal.Kind.CHANGED]
    few = (some for some in map(_newest_first, (news, removed)) if len(some) <= BUCKETS_AT_ONCE)
    barred = [number for number in wanted.barred_buckets if number in found.differing]
    buckets = _buckets(found, wanted, list(dict.fromkeys([*barred, *next(few, [])])))
    position, erased, _ = _read_on(found, wanted, found.report.position.version, removing=False)
    more = len(buckets) < len(found.differing)
    return _page(found, position, erased=erased, buckets=buckets, more=more)


def is_urgent(found: Comparison, page: Page) -> bool:
    return bool(page.buckets) or page.policy != found.report.policy


def has_bulk(found: Comparison) -> bool:
    return not found.held_back and bool(found.differing or found.report.faces_wanted)


def bulk_page(found: Comparison, wanted: Wanted, urgent: Page) -> Page:
    """Those who lose something, then the new, then their faces. `urgent` had nothing to say."""
    if not found.differing:
        return urgent.model_copy(update={"faces": _faces(found)})
    # From another bucket each time, so that one that never agrees holds up no others.
    start = int(found.report.nonce, 16) % len(found.differing)
    rest = found.differing[start:] + found.differing[:start]
    buckets = _buckets(found, wanted, _newest_first(found.pending) or rest)
    more = len(buckets) < len(found.differing)
    return urgent.model_copy(update={"buckets": buckets, "more": more})


def _newest_first(withdrawals: list[Withdrawal]) -> list[int]:
    """Their buckets."""
    return list(dict.fromkeys(each.bucket for each in reversed(withdrawals)))


def _review_page(found: Comparison, wanted: Wanted) -> Page:
    """An amendment could widen access as well as narrow it, so each is sent as a removal."""
    board, report = found.board, found.report
    read = 0 if found.lost_future else report.position.version
    position, erased, removals = _read_on(
        found, wanted, max(read, board.confirmed_version), removing=True
    )
    removals = [*removals, *(bar.person for bar in wanted.bars)][:MAX_REMOVALS]
    asks: dict[str, Any] = {"more": position.version < board.door.version}
    if not board.review:  # its stamp is the evidence, until the review is on record
        position = report.position
    elif found.fresh:
        answered = report.holdings and report.holdings.after == board.audit_after
        asked = board.door.discrepancies.filter(kind=Discrepancy.Kind.WANTED, handover=None)
        asked = asked.exclude(person_id__in=[each.id for each in report.handovers])
        asks["audit_after"] = None if answered else board.audit_after
        asks["wanted"] = list(asked.values_list("person_id", flat=True)[:MAX_HANDOVERS])
    return _page(found, position, erased=erased, removals=removals, **asks)


def _read_on(
    found: Comparison, wanted: Wanted, after: int, *, removing: bool
) -> tuple[Position, list[Erased], list[Any]]:
    """The next erasures, and whom the withdrawals name; and the position that they lead to."""
    door = found.board.door
    listed: list[Withdrawal] = [
        each
        for each in wanted.withdrawals(door.pk, after)
        if each.version <= door.version and (removing or each.erased)
    ]
    taken = listed[:MAX_REMOVALS]
    version = taken[-1].version if len(listed) > len(taken) else door.version
    erased = [Erased.model_validate_json(each.erased) for each in taken if each.erased]
    removals = [each.person_id for each in taken if door_sets.holds(each.doors, door.pk)]
    return Position(stamp=door.stamp, version=version), erased, removals


def _page(found: Comparison, position: Position, **contents: Any) -> Page:
    return Page(
        nonce=found.report.nonce,
        challenge=found.board.challenge,
        position=position,
        policy=found.policy,
        networks=networks.offered(),
        **contents,
    )


def _buckets(found: Comparison, wanted: Wanted, numbers: list[int]) -> tuple[Bucket, ...]:
    """As many as fit, and at least one."""
    buckets: list[Bucket] = []
    members = size = 0
    for number in numbers:
        bucket, its_size = wanted.bucket(found.board.door_id, number)
        members, size = members + len(bucket.members), size + its_size
        if buckets and (members > MEMBERS_A_PAGE or size > PAGE_BYTES):
            break
        buckets.append(bucket)
    return tuple(buckets)


def _faces(found: Comparison) -> tuple[FaceDelivery, ...]:
    """Only of those who may pass this door, whatever it asks for."""
    placed = Placement.objects.filter(person__in=found.report.faces_wanted)
    allowed = [
        person_id
        for person_id, doors in placed.values_list("person_id", "doors")
        if door_sets.holds(doors, found.board.door_id)
    ]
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

"""Comparing whom a door holds with whom it should. A repair is then just more changes to sync."""

from uuid import UUID

from django.utils import timezone

from facelatch.messages.sync import FIRST_ID, MAX_HOLDINGS, Holding, Holdings, Position
from facelatch_hub.models import Board, Discrepancy, Erasure, Person, Placement, Site
from facelatch_hub.services.checking import storable
from facelatch_hub.services.placing import batches, publish, remove

Kind = Discrepancy.Kind


def compare(site: Site, board: Board, position: Position, holdings: Holdings) -> None:
    """Within `changing`. The caller saves the board."""
    door, held = board.door, {each.id: each for each in holdings.people}
    through = max(held) if len(held) == MAX_HOLDINGS else None
    within = door.placements.filter(person__gt=holdings.after)
    if through:
        within = within.filter(person__lte=through)
    placed = {each.person_id: each for each in within}
    erased = set(Erasure.objects.filter(pk__in=held).values_list("pk", flat=True))
    if holdings.after == FIRST_ID:
        door.discrepancies.exclude(kind=Kind.WANTED).delete()

    repairs, found = [], dict[UUID, Kind]()
    for person_id in sorted(placed.keys() | held.keys()):
        placement, holding = placed.get(person_id), held.get(person_id)
        kind = _difference(placement, holding, position)
        if kind is None:
            continue
        if board.review and person_id not in erased and not _taken_away(placement, holding, board):
            if kind != Kind.MISSING or board.review == Board.Review.RESTORED:
                found[person_id] = kind
            continue
        site.version += 1
        placement = placement or Placement(door=door, person_id=person_id)
        repairs.append(_repaired(placement, kind, site.version))
    publish(site, repairs)
    door.refresh_from_db(fields=["version", "urgent_version", "addition_version"])
    _record(board, found, held)

    board.audit_after = through
    if through is None:
        board.audited = timezone.now()
        brings_nobody = not door.discrepancies.filter(kind__in=(Kind.EXTRA, Kind.WANTED)).exists()
        if board.review == Board.Review.JOINED and brings_nobody:
            door.discrepancies.all().delete()
            board.review, board.audit_after = Board.Review.NONE, FIRST_ID


def _difference(
    placement: Placement | None, holding: Holding | None, position: Position
) -> Kind | None:
    if placement is None:
        return Kind.EXTRA
    on_its_way = placement.addition_version > position.additions and not placement.removed
    if on_its_way or placement.urgent_version > position.urgent:
        return None
    if placement.removed:
        return Kind.EXTRA if holding else None
    if holding is None:
        return Kind.MISSING
    return None if holding.fingerprint == placement.fingerprint else Kind.DIFFERENT


def _taken_away(placement: Placement | None, holding: Holding | None, board: Board) -> bool:
    """Removals wait for no review. Nor does an amendment since it began, which is sent as one."""
    if placement is None or holding is None:
        return False
    unconfirmed = placement.withdrawn is not None and placement.confirmed is None
    return unconfirmed or placement.urgent_version > board.review_version


def _repaired(placement: Placement, kind: Kind, version: int) -> Placement:
    if kind == Kind.EXTRA:
        return remove(placement, version)
    placement.addition_version = version
    if kind == Kind.DIFFERENT:
        placement.urgent_version = version
    return placement


def _record(board: Board, found: dict[UUID, Kind], held: dict[UUID, Holding]) -> None:
    for some in batches(found, 500):
        names = dict(Person.objects.filter(pk__in=some).values_list("pk", "name"))
        Discrepancy.objects.bulk_create(
            (
                Discrepancy(
                    door=board.door,
                    person_id=one,
                    kind=found[one],
                    name=names.get(one) or storable(held[one].name),
                )
                for one in some
            ),
            ignore_conflicts=True,
        )

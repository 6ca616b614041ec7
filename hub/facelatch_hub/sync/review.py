"""Doors that hold something other than what the hub would send, for an administrator to settle.

That is a door that brings its own people, or any door after the hub is restored from a backup.
Until then it keeps deciding as before, and takes only what narrows access.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from facelatch_hub.access import policy
from facelatch_hub.access.policy import SettingChange
from facelatch_hub.backups import erasures
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.doors import doors
from facelatch_hub.errors import HubError
from facelatch_hub.models import Board, Discrepancy, LostErasure, Person, Role, Site
from facelatch_hub.people import people
from facelatch_hub.sync import adoption

Kind = Discrepancy.Kind


@dataclass(frozen=True)
class Affected:
    person_id: UUID
    name: str
    doors: list[str]
    match: Person | None = None  # whom the hub has, and they may be


@dataclass(frozen=True)
class Review:
    ready: list[str]  # doors that have said whom they hold
    waiting: list[str]  # doors that have not; they stay under review
    adopting: list[str]  # doors whose people are being taken in, which may raise a question
    would_regain: list[Affected]  # the hub would let them in where the door now does not
    would_revert: list[Affected]  # their card, hours or face would go back to the hub's
    only_at_doors: list[Affected]  # to be brought along, or else removed
    doubts: list[Affected]  # brought along, and they may or may not be their match
    conflicts: list[Affected]  # they are their match, who has more access there than they had
    erased_since: list[LostErasure]  # to be erased again
    settings: list[SettingChange]  # those that would change, and might widen access


def pending(door_name: str | None = None) -> Review:
    boards = _under_review(door_name)
    ready = _ready(boards)
    erased = list(LostErasure.objects.select_related("person").order_by("person__name_key"))
    barred = {each.person_id for each in erased if not each.face_only}
    barred.update(Person.objects.filter(enabled=False).values_list("pk", flat=True))
    found: dict[str, dict[UUID, Affected]] = defaultdict(dict)
    differences = Discrepancy.objects.filter(door__board__in=ready).select_related("door", "match")
    for each in differences.defer("handover").order_by("name", "door__name"):
        if each.person_id not in barred:
            affected = Affected(each.person_id, each.name, [], each.match)
            found[each.kind].setdefault(each.person_id, affected).doors.append(each.door.name)
    wanted = Discrepancy.objects.filter(kind=Kind.WANTED).order_by("door__name")
    site, offers = Site.objects.get(), policy.offers()
    return Review(
        ready=[board.door.name for board in ready],
        waiting=[board.door.name for board in boards if board not in ready],
        adopting=list(wanted.values_list("door__name", flat=True).distinct()),
        would_regain=list(found[Kind.MISSING].values()),
        would_revert=list(found[Kind.DIFFERENT].values()),
        only_at_doors=list(found[Kind.EXTRA].values()),
        doubts=list(found[Kind.DOUBT].values()),
        conflicts=list(found[Kind.CONFLICT].values()),
        erased_since=erased,
        settings=[
            change
            for board in ready
            if board.latest
            for change in policy.held_back(board, board.latest, site, offers)
        ],
    )


def approve(
    actor: Actor,
    door_names: Collection[str],
    *,
    bring: bool | None = None,
    keep_out: Collection[UUID] = (),
    bring_back: Collection[UUID] = (),
    same: Mapping[UUID, bool] | None = None,
) -> None:
    """Let these doors follow the hub again. Pass the `ready` doors of the review that was shown.

    People in `keep_out` are disabled first, and those erased since the backup are erased again,
    unless in `bring_back`. Those only at the doors are taken in if `bring`, in a group that opens
    just that door, and removed if not. `same` answers each doubt, by the id at the door.
    """
    with changing(actor, Role.ADMINISTRATOR) as site:
        ready = {board.door.name: board for board in _ready(_under_review(None))}
        if not (door_names or LostErasure.objects.exists()):
            raise HubError("no door is ready for review")
        if unready := [name for name in door_names if name not in ready]:
            raise HubError(f"{unready[0]} is not ready for review")
        for person_id in keep_out:
            people.change(actor, person_id, {"enabled": False}, for_good=True)
        erasures.repeat(actor, but=bring_back)
        _settle(Discrepancy.objects.filter(door__name__in=door_names), bring, same or {})
        for name in door_names:
            board = ready[name]
            told = {None: "", True: "its own people are brought", False: "its own are dropped"}
            actor.record("review_approved", told[bring], door=board.door)
            adoption.release_if_settled(board.door)
        site.restored = False
        site.save(update_fields=["restored"])


def _settle(found: QuerySet[Discrepancy], bring: bool | None, same: Mapping[UUID, bool]) -> None:
    found.filter(person_id__in=Person.objects.filter(enabled=False).values("pk")).delete()
    extras = found.filter(kind=Kind.EXTRA)
    if bring is None and extras.exists():
        raise HubError("some people are only at the doors: bring them along, or drop them")
    if bring is not False:
        for doubt in found.filter(kind=Kind.DOUBT):
            if doubt.person_id not in same:
                raise HubError(f"say whether {doubt.name} at the door is the hub's {doubt.match}")
            doubt.kind, doubt.same_person = Kind.WANTED, same[doubt.person_id]
            doubt.save()
        found.filter(kind=Kind.CONFLICT).update(kind=Kind.WANTED, accepted=True)
        extras.update(kind=Kind.WANTED)
    found.exclude(kind=Kind.WANTED).delete()


def _under_review(door_name: str | None) -> QuerySet[Board]:
    boards = Board.objects.filter(retired=None).exclude(review=Board.Review.NONE)
    boards = boards.exclude(review=Board.Review.JOINED, last_seen=None)
    boards = boards.exclude(door__discrepancies__kind=Kind.WANTED)
    if door_name:
        boards = boards.filter(door=doors.get(door_name))
    return boards.select_related("door").order_by("door__name")


def _ready(boards: QuerySet[Board]) -> list[Board]:
    return [board for board in boards if board.audited and board.audit_after is None]

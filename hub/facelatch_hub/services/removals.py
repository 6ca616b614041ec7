"""Which doors have followed a removal. A door confirms one by holding what it should."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from facelatch_hub.models import Board, Confirmation, Door, Person, Placement, Withdrawal
from facelatch_hub.services import door_sets

KEPT = timedelta(90)

Kind = Withdrawal.Kind


@dataclass(frozen=True)
class Removal:
    """A person, or just their face, taken from one door. `confirmed` is None until it says so."""

    person_id: UUID
    door: Door
    face_only: bool
    withdrawn: datetime
    confirmed: datetime | None


def removals(person_id: UUID | None = None) -> list[Removal]:
    """One person's, door by door; or everyone's that are not yet confirmed."""
    doors = Door.objects.exclude(board=None).select_related("board").defer("board__report")
    serving = {door.pk: (door, _confirmed_version(door.board)) for door in doors}
    found = _removals().filter(person_id=person_id) if person_id else _not_everywhere()
    latest = {
        (each.person_id, door_id): each
        for each in found.order_by("version")
        for door_id in door_sets.ids(door_sets.read(each.doors))
        if door_id in serving and (person_id or each.version > serving[door_id][1])
    }
    times = _Times(found.aggregate(first=Min("version"))["first"] or 0)
    given_back = _GivenBack(found)
    listed = [
        Removal(
            each.person_id,
            serving[door_id][0],
            each.kind == Kind.FACE,
            each.time,
            times.of(door_id, each) if each.version <= serving[door_id][1] else None,
        )
        for (_, door_id), each in latest.items()
        if not given_back.at(door_id, each)
    ]
    return sorted(listed, key=lambda each: (each.door.name, each.withdrawn))


def unconfirmed_counts() -> Counter[int]:
    """By door."""
    counts = Counter[int]()
    behind = defaultdict[int, int](int)  # the doors that stand at each version
    for board in Board.objects.filter(retired=None).defer("report"):
        behind[_confirmed_version(board)] |= door_sets.of([board.door_id])
    rows = _not_everywhere().values_list("version", "doors")
    waiting = Counter[int]()
    for version, text in rows:
        waiting[door_sets.read(text) & sum(at for v, at in behind.items() if v < version)] += 1
    for doors, count in waiting.items():
        counts.update(dict.fromkeys(door_sets.ids(doors), count))
    return counts


def any_unconfirmed() -> bool:
    return bool(unconfirmed_counts())


def prune() -> None:
    """Within `changing`. Whatever a door in service has yet to confirm stays, however old."""
    old = timezone.now() - KEPT
    done = Withdrawal.objects.filter(version__lte=_confirmed_everywhere())
    done.filter(time__lt=old).delete()
    done.filter(kind=Kind.CHANGED, erased=None).delete()
    Confirmation.objects.filter(time__lt=old).delete()


def _confirmed_version(board: Board | None) -> int:
    """Of two boards with one identity, the one that is not heard may hold anybody."""
    return 0 if board is None or board.copied else board.confirmed_version


def _confirmed_everywhere() -> int:
    boards = Board.objects.filter(retired=None)
    behind = boards.filter(Q(confirmed_version__lt=F("door__version")) | Q(copied__isnull=False))
    return min(map(_confirmed_version, behind.defer("report")), default=2**62)


def _removals() -> QuerySet[Withdrawal]:
    return Withdrawal.objects.exclude(kind=Kind.CHANGED)


def _not_everywhere() -> QuerySet[Withdrawal]:
    return _removals().filter(version__gt=_confirmed_everywhere())


class _Times:
    def __init__(self, first_version: int) -> None:
        self._rows = Confirmation.objects.filter(version__gte=first_version).order_by("version")
        self._by_door: dict[int, list[tuple[int, datetime]]] | None = None

    def of(self, door_id: int, withdrawal: Withdrawal) -> datetime:
        if self._by_door is None:
            self._by_door = defaultdict(list)
            for door, version, time in self._rows.values_list("door", "version", "time"):
                self._by_door[door].append((version, time))
        rows = self._by_door[door_id]
        index = bisect_left(rows, withdrawal.version, key=lambda row: row[0])
        return rows[index][1] if index < len(rows) else withdrawal.time


class _GivenBack:
    """What was taken away and has since been granted again is a removal no more."""

    def __init__(self, withdrawals: QuerySet[Withdrawal]) -> None:
        people = withdrawals.values("person_id")
        enrolled = Person.objects.filter(pk__in=people).exclude(face_digest=None)
        self._enrolled = set(enrolled.values_list("pk", flat=True))
        self._doors = defaultdict[UUID, int](int)
        placed = Placement.objects.filter(person__in=people)
        for person_id, text in placed.values_list("person_id", "doors"):
            self._doors[person_id] |= door_sets.read(text)

    def at(self, door_id: int, withdrawal: Withdrawal) -> bool:
        placed = bool(self._doors[withdrawal.person_id] >> door_id & 1)
        return placed and (withdrawal.kind != Kind.FACE or withdrawal.person_id in self._enrolled)

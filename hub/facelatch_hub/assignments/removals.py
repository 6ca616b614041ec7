"""Which doors have followed a removal. A door confirms one by holding what it should."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal
from uuid import UUID

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Length
from django.utils import timezone

from facelatch_hub.assignments import door_sets
from facelatch_hub.assignments.entitlements import Rights
from facelatch_hub.common.authorisation import batches
from facelatch_hub.models import Assignment, Board, Confirmation, Door, Withdrawal

KEPT = timedelta(90)
_ID_LENGTH = 33  # in a withdrawal's `people`, with its space

Kind = Withdrawal.Kind
_WHAT: dict[str, Any] = {Kind.REMOVED: "person", Kind.FACE: "face", Kind.CARD: "card"}


@dataclass(frozen=True)
class Removal:
    """A person, their face or a card, taken from one door. `confirmed` is None until it says so."""

    person_id: UUID
    door: Door
    what: Literal["person", "face", "card"]
    withdrawn: datetime
    confirmed: datetime | None

    @property
    def face_only(self) -> bool:
        return self.what == "face"


def listed(person_id: UUID | None = None, limit: int | None = None) -> list[Removal]:
    """One person's, door by door; or everyone's that are not yet confirmed, up to `limit`."""
    doors = Door.objects.exclude(board=None).select_related("board").defer("board__report")
    chosen = _removals().filter(people__contains=person_id.hex) if person_id else _not_everywhere()
    found = [
        (each, door_sets.read(each.doors), [person_id] if person_id else each.person_ids)
        for each in chosen.order_by("version")
    ]
    if not found:
        return []
    given_back = _GivenBack({one for *_, people in found for one in people})
    times, rows = _Times([each.version for each, *_ in found]), list[Removal]()
    for door in doors.order_by("name"):
        confirmed = _confirmed_version(door.board)
        latest = {
            (one, each.kind == Kind.CARD): each
            for each, where, people in found
            if where >> door.pk & 1 and (person_id or each.version > confirmed)
            for one in people
        }
        for (one, _), each in sorted(latest.items(), key=lambda pair: pair[1].version):
            if not given_back.at(door.pk, one, each.kind):
                when = times.of(door.pk, each) if each.version <= confirmed else None
                rows.append(Removal(one, door, _WHAT[each.kind], each.time, when))
            if len(rows) == limit:
                return rows
    return rows


def unconfirmed_counts() -> Counter[int]:
    """By door."""
    counts, waiting = Counter[int](), Counter[int]()
    behind = defaultdict[int, int](int)  # the doors that stand at each version
    boards = Board.objects.filter(retired=None)
    for door_id, version, copied in boards.values_list("door", "confirmed_version", "copied"):
        behind[0 if copied else version] |= 1 << door_id
    for version, text, length in _not_everywhere().values_list(
        "version", "doors", Length("people")
    ):
        doors = door_sets.read(text) & sum(at for v, at in behind.items() if v < version)
        waiting[doors] += (length + 1) // _ID_LENGTH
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
    rows = behind.values_list("confirmed_version", "copied")
    return min((0 if copied else version for version, copied in rows), default=2**62)


def _removals() -> QuerySet[Withdrawal]:
    return Withdrawal.objects.exclude(kind=Kind.CHANGED)


def _not_everywhere() -> QuerySet[Withdrawal]:
    return _removals().filter(version__gt=_confirmed_everywhere())


class _Times:
    """When each door first confirmed each of these versions."""

    def __init__(self, versions: list[int]) -> None:
        self._versions = versions

    def of(self, door_id: int, withdrawal: Withdrawal) -> datetime:
        return self._by_version[withdrawal.version].get(door_id, withdrawal.time)

    @cached_property
    def _by_version(self) -> dict[int, dict[int, datetime]]:
        # A subquery for each version, since the doors may have confirmed millions of later ones.
        theirs = Confirmation.objects.filter(door=OuterRef("pk")).order_by("version")
        firsts = [
            Subquery(theirs.filter(version__gte=each).values("time")[:1]) for each in self._versions
        ]
        found: dict[int, dict[int, datetime]] = {each: {} for each in self._versions}
        for door_id, *times in Door.objects.values_list("pk", *firsts):
            for version, time in zip(self._versions, times, strict=True):
                if time:
                    found[version][door_id] = time
        return found


class _GivenBack:
    """What was taken away and has since been granted again is a removal no more."""

    def __init__(self, people: set[UUID]) -> None:
        rights, self._doors = Rights(), dict[UUID, tuple[int, bool]]()
        for some in batches(people, 10_000):
            rows = Assignment.objects.filter(pk__in=some, refused=False).values_list(
                "pk", "entitlement", "has_face"
            )
            for person_id, entitlement, has_face in rows:
                self._doors[person_id] = sum(rights.given_by(entitlement).values()), has_face

    def at(self, door_id: int, person_id: UUID, kind: str) -> bool:
        doors, has_face = self._doors.get(person_id, (0, False))
        is_back = kind == Kind.REMOVED or (kind == Kind.FACE and has_face)
        return bool(doors >> door_id & 1) and is_back

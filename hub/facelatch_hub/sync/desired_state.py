"""Every door's people, kept in a worker's memory. After a change, only what it touched is read."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db.models import Sum

from facelatch.arrays import Array
from facelatch.messages.sync import BUCKETS, DIGEST_PRIME, Bucket, Member, hours_factor
from facelatch_hub.assignments import door_sets
from facelatch_hub.assignments.assignments import member
from facelatch_hub.assignments.entitlements import Hours, Rights
from facelatch_hub.errors import HubError
from facelatch_hub.models import Assignment, Card, Site, Withdrawal

log = logging.getLogger(__name__)

MEMBERS_KEPT = 5000  # as objects: doors that fetch the same change take turns, and so keep in step
WITHDRAWALS_KEPT_S = 600  # then they are read anew, without those that no door needs any more


class Overtaken(Exception):
    """The groups changed during a read. Old groups with new members could admit too many."""


class CachedWithdrawal:
    """A withdrawal, in the forms that are asked for door after door."""

    def __init__(self, row: Withdrawal) -> None:
        self.version, self.kind, self.urgent = row.version, row.kind, row.urgent
        self.doors, self.erased, self._row = door_sets.read(row.doors), row.erased, row
        amends = row.kind in (Withdrawal.Kind.CHANGED, Withdrawal.Kind.CARD)
        self.telling = bool(row.erased) or not amends  # ids go in a page
        self.buckets = {int(text[:2], 16) for text in row.people.split()}

    @cached_property
    def people(self) -> list[UUID]:
        return self._row.person_ids


class _Assigned(NamedTuple):
    entitlement: str
    # JSON, with no hours. As objects, a campus would stop the worker at each garbage collection.
    member: bytes


class DesiredState:
    """As of the version of the site that it last followed, or later."""

    def __init__(self) -> None:
        self._site = Site(epoch="")
        self._sums: dict[int, list[tuple[str, int, int]]] = {}
        self._assigned: dict[int, list[_Assigned]] = {}
        self._with_hours = lru_cache(MEMBERS_KEPT)(_with_hours)
        self._withdrawals: list[CachedWithdrawal] = []
        self._withdrawals_after, self._withdrawals_read_s = 0, 0.0

    def follow(self, site: Site) -> None:
        """This and each read may raise `Overtaken`. Then call this again, with the site anew."""
        if (site.epoch, site.version) == (self._site.epoch, self._site.version):
            return
        before, self._site = self._site, Site(epoch="")  # so that a failure leaves nothing stale
        anew = site.epoch != before.epoch or site.version < before.version
        new, old = site.bucket_versions, before.bucket_versions
        changed = [n for n in range(BUCKETS) if anew or new.get(str(n)) != old.get(str(n))]
        regranted = anew or site.rights_version != before.rights_version
        if regranted:
            self._rights = Rights()
            # For each door: as it is, and if it takes only whole days.
            self._digests = np.zeros((self._rights.all_doors.bit_length(), 2, BUCKETS), np.int64)
        self._read_sums(changed)
        _require_rights_of(site)
        for number in range(BUCKETS) if regranted else changed:
            self._add_up(number)
        if anew or time.monotonic() - self._withdrawals_read_s > WITHDRAWALS_KEPT_S:
            self._withdrawals, self._withdrawals_after = [], site.version
            self._withdrawals_read_s = time.monotonic()
        else:
            self._withdrawals += _withdrawals(before.version, site.version)
        self._doors_of: dict[int, list[int]] = {}
        self._refused_of: dict[int, list[Assignment]] = {}
        self._site = site

    @property
    def exact_cards(self) -> bool:
        return self._site.exact_cards

    def differing(
        self, door_id: int, digests: Iterable[int], whole_days: bool = False
    ) -> list[int]:
        """The buckets in which a door with these digests holds anything else than it should."""
        theirs = np.fromiter(digests, np.int64, BUCKETS) % DIGEST_PRIME
        ours = self._digests[door_id, int(whole_days)] if door_id < len(self._digests) else 0
        return list(np.flatnonzero(theirs != ours).tolist())

    def bucket(self, door_id: int, number: int, whole_days: bool = False) -> tuple[Bucket, int]:
        """With its size in bytes."""
        if number not in self._assigned:
            self._assigned[number] = self._read_bucket(number)
        members, size = [], 0
        hours_at = cache(partial(self._rights.hours_at, door_id=door_id))
        for each in self._assigned[number]:
            for hours in hours_at(each.entitlement):
                members.append(self._with_hours(each.member, hours, whole_days))
                size += len(each.member) + sum(len(span) + 3 for span in hours or ())
        return Bucket(number=number, members=tuple(members)), size

    def among(self, door_id: int, people: Iterable[UUID]) -> list[UUID]:
        """Those of them whom the door should hold."""
        return [one for one, doors in self._doors(people).items() if doors >> door_id & 1]

    def gone(self, door_id: int, withdrawal: CachedWithdrawal) -> list[UUID]:
        """Those of its people whom the door should not admit now, whatever has happened since."""
        if withdrawal.version not in self._doors_of:
            doors = self._doors(withdrawal.people, refused=False)
            self._doors_of[withdrawal.version] = [doors.get(one, 0) for one in withdrawal.people]
        pairs = zip(withdrawal.people, self._doors_of[withdrawal.version], strict=True)
        return [one for one, doors in pairs if not doors >> door_id & 1]

    def unmet(
        self, door_id: int, withdrawal: CachedWithdrawal, digests: Sequence[int], whole_days: bool
    ) -> bool:
        """For a door that differs: whether by more than its people's coming back as refused."""
        if withdrawal.kind != Withdrawal.Kind.REMOVED:
            return True
        if withdrawal.version not in self._refused_of:
            rows = Assignment.objects.filter(pk__in=withdrawal.people, refused=True)
            self._refused_of[withdrawal.version] = list(rows)
        held = list(digests)
        for each in self._refused_of[withdrawal.version]:
            for hours in self._rights.hours_at(each.entitlement, door_id):
                fingerprint = each.fingerprint + each.rounding * whole_days
                held[each.bucket] += fingerprint * hours_factor(hours) % DIGEST_PRIME
        return not withdrawal.buckets.isdisjoint(self.differing(door_id, held, whole_days))

    def withdrawals(self, door_id: int, after: int) -> list[CachedWithdrawal]:
        """Oldest first: those that concern the door, and the erasures, which concern all."""
        if after < self._withdrawals_after:
            self._withdrawals[:0] = _withdrawals(after, self._withdrawals_after)
            self._withdrawals_after = after
        found = []
        for each in reversed(self._withdrawals):
            if each.version <= after:
                break
            if each.erased or each.doors >> door_id & 1:
                found.append(each)
        return found[::-1]

    def _read_sums(self, buckets: list[int]) -> None:
        for number in buckets:
            self._sums[number] = []
            self._assigned.pop(number, None)
        rows = Assignment.objects.filter(bucket__in=buckets).values_list("bucket", "entitlement")
        for number, entitlement, total, more in rows.annotate(Sum("fingerprint"), Sum("rounding")):
            self._sums[number].append((entitlement, int(total), int(more)))

    def _add_up(self, number: int) -> None:
        """One bucket's digest at every door."""
        sums = self._sums[number]
        exact = self._at_every_door((entitlement, total) for entitlement, total, _ in sums)
        rounded = [(entitlement, more) for entitlement, _, more in sums if more]
        gain = self._at_every_door(rounded) if rounded else 0
        self._digests[:, 0, number], self._digests[:, 1, number] = (
            exact,
            (exact + gain) % DIGEST_PRIME,
        )

    def _at_every_door(self, sums: Iterable[tuple[str, int]]) -> Array:
        by_doors = defaultdict[int, int](int)
        for entitlement, total in sums:
            for hours, doors in self._rights.given_by(entitlement).items():
                by_doors[doors] += total * hours_factor(hours)
        totals = np.array([total % DIGEST_PRIME for total in by_doors.values()], np.int64)
        held = door_sets.as_rows(by_doors, len(self._digests))
        return np.asarray(np.einsum("s,sd->d", totals, held) % DIGEST_PRIME)

    def _read_bucket(self, number: int) -> list[_Assigned]:
        rows, found = list(Assignment.objects.filter(bucket=number).select_related("person")), []
        Card.load(each.person for each in rows)
        _require_rights_of(self._site)
        for each in rows:
            try:
                one = member(each.person, None, each.refused)
            except HubError:  # doors go without them, and the rest get through
                log.error("the record of %s is damaged, and is not sent", each.person_id)
                continue
            found.append(_Assigned(each.entitlement, one.model_dump_json().encode()))
        return found

    def _doors(self, people: Iterable[UUID], **only: bool) -> dict[UUID, int]:
        rows = list(
            Assignment.objects.filter(pk__in=people, **only).values_list("pk", "entitlement")
        )
        _require_rights_of(self._site)
        return {one: sum(self._rights.given_by(entitlement).values()) for one, entitlement in rows}


def _require_rights_of(site: Site) -> None:
    if not Site.objects.filter(epoch=site.epoch, rights_version=site.rights_version).exists():
        raise Overtaken


def _withdrawals(after: int, through: int) -> list[CachedWithdrawal]:
    rows = Withdrawal.objects.filter(version__range=(after + 1, through))
    return [CachedWithdrawal(row) for row in rows.order_by("version")]


def _with_hours(text: bytes, hours: Hours, whole_days: bool) -> Member:
    one = Member.model_validate_json(text)
    one = one.in_whole_days() if whole_days else one
    return one.model_copy(update={"access": one.access.model_copy(update={"hours": hours})})

"""Comparing what a door holds with what it should. Nothing here writes to the database."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Sum
from numpy.typing import NDArray

from facelatch.messages.policy import ModelOffer, Policy
from facelatch.messages.sync import BUCKETS, Bucket, Member, Position, Report, bucket_of
from facelatch_hub.errors import HubError
from facelatch_hub.models import Board, Person, Placement, Site, Stamp, Withdrawal
from facelatch_hub.services import cards, door_sets, policy
from facelatch_hub.services.notices import Bar
from facelatch_hub.services.placing import member

log = logging.getLogger(__name__)


class Wanted:
    """Every door's people, as of one version of the site or later. Each part is read once.

    `bars` count as if they were stored already.
    """

    def __init__(self, site: Site, bars: Sequence[Bar] = ()) -> None:
        self.version = site.epoch, site.version
        self.bars = bars
        self.barred_buckets = sorted({bucket_of(bar.person) for bar in bars})
        self._digests: dict[int, list[int]] = {}
        self._buckets: dict[int, list[tuple[int, Member, int]]] = {}
        self._withdrawals: list[tuple[int, Withdrawal]] = []
        self._withdrawals_after = site.version

    def digests(self, door_id: int) -> list[int]:
        if door_id not in self._digests:
            ours = (sums for doors, sums in self._sums.items() if doors >> door_id & 1)
            digests = sum(ours, np.zeros(BUCKETS, np.int64)).tolist()
            for number in self.barred_buckets:
                members = self.bucket(door_id, number)[0].members
                digests[number] = sum(one.fingerprint for one in members)
            self._digests[door_id] = digests
        return self._digests[door_id]

    def bucket(self, door_id: int, number: int) -> tuple[Bucket, int]:
        """With its size in bytes."""
        if number not in self._buckets:
            rows = Placement.objects.filter(bucket=number).select_related("person")
            found = []
            disabled = {bar.person for bar in self.bars if bar.lost_card is None}
            for each in rows.exclude(person__in=disabled):
                self._strike_lost_cards(each.person)
                try:
                    one = member(each.person, each.hours)
                except HubError:  # doors go without them, and the rest get through
                    log.error("the record of %s is damaged, and is not sent", each.person_id)
                    continue
                size = len(one.model_dump_json().encode())
                found.append((door_sets.read(each.doors), one, size))
            self._buckets[number] = found
        ours = [row for row in self._buckets[number] if row[0] >> door_id & 1]
        bucket = Bucket(number=number, members=tuple(one for _, one, _ in ours))
        return bucket, sum(size for *_, size in ours)

    def withdrawals(self, door_id: int, after: int) -> list[Withdrawal]:
        """Oldest first: those that concern the door, and the erasures, which concern all."""
        if after < self._withdrawals_after:
            older = Withdrawal.objects.filter(version__range=(after + 1, self._withdrawals_after))
            rows = older.order_by("version").defer("time")
            self._withdrawals[:0] = [(door_sets.read(each.doors), each) for each in rows]
            self._withdrawals_after = after
        found = []
        for doors, each in reversed(self._withdrawals):
            if each.version <= after:
                break
            if each.erased or doors >> door_id & 1:
                found.append(each)
        return found[::-1]

    def _strike_lost_cards(self, person: Person) -> None:
        for bar in self.bars:
            if bar.person == person.id and bar.lost_card and bar.lost_card in person.cards:
                left = cards.card_set(person, ()).losing(bar.lost_card)
                person.card, person.other_cards = next(iter(left.live), None), list(left.live[1:])
                person.lost_cards = list(left.lost)

    @cached_property
    def _sums(self) -> dict[int, NDArray[np.int64]]:
        sums = defaultdict[int, NDArray[np.int64]](lambda: np.zeros(BUCKETS, np.int64))
        rows = Placement.objects.values_list("doors", "bucket").annotate(Sum("fingerprint"))
        for doors, bucket, total in rows:
            sums[door_sets.read(doors)][bucket] = total
        return sums


@dataclass(frozen=True)
class Comparison:
    """One report, held against one moment's wishes."""

    board: Board
    report: Report
    policy: Policy  # the one that the door should have now
    lost_future: bool  # it has seen changes that this database has not
    differing: list[int]  # buckets
    pending: list[Withdrawal]  # those that it has yet to confirm
    confirmed_version: int
    confirms_a_removal: bool = False

    @property
    def held_back(self) -> bool:
        """Whether it is to get only what narrows access."""
        return bool(self.board.review) or self.lost_future

    @property
    def fresh(self) -> bool:
        """Whether the report is from a door that is running now, and no replay."""
        return self.board.run == self.report.run or self.board.challenge == self.report.challenge

    @property
    def agrees(self) -> bool:
        report, door = self.report, self.board.door
        return (
            not (self.held_back or self.differing or report.faces_lacking)
            and report.position == Position(stamp=door.stamp, version=door.version)
            and report.policy == self.policy
            and not policy.unmet(self.policy, report)
        )


def compare(
    board: Board, report: Report, site: Site, wanted: Wanted, offers: dict[str, ModelOffer]
) -> Comparison:
    """Read `board` and its door before `site`, so that `wanted` is no older than their stamp."""
    door, at = board.door, report.position
    lost_future = at.stamp not in ("", door.stamp) and not Stamp.objects.filter(pk=at.stamp)
    wished = policy.policy_of(door, site, offers)
    if lost_future or board.review == Board.Review.RESTORED:
        wished = policy.narrowed(report, wished)
    pairs = enumerate(zip(report.digests, wanted.digests(door.pk), strict=True))
    differing = [number for number, (theirs, ours) in pairs if theirs != ours]
    if lost_future or board.review:
        confirmed = board.confirmed_version
        return Comparison(board, report, wished, lost_future, differing, [], confirmed)
    # A home that was put back from an image may lack what it once confirmed.
    floor = board.confirmed_version if at.version >= board.confirmed_version else 0
    later, unlike = wanted.withdrawals(door.pk, floor), set(differing)
    pending = [each for each in later if each.bucket in unlike]
    # Until it reports a version, an older page that is still on its way could undo the agreement.
    confirmed = min([at.version, door.version, *(each.version - 1 for each in pending)])
    news = any(each.version <= confirmed and each.kind != each.Kind.CHANGED for each in later)
    return Comparison(board, report, wished, False, differing, pending, confirmed, news)

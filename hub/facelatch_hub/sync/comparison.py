"""Comparing what a door holds with what it should. Nothing here writes to the database."""

from dataclasses import dataclass

from facelatch.messages.policy import Policy
from facelatch.messages.sync import Position, Report
from facelatch_hub.access import policy
from facelatch_hub.models import Board, Withdrawal
from facelatch_hub.sync.desired_state import CachedWithdrawal, DesiredState

_AMENDED = Withdrawal.Kind.CHANGED


@dataclass(frozen=True)
class Comparison:
    """One report, held against one moment's wishes."""

    board: Board
    report: Report
    policy: Policy  # the one that the door should have now
    lost_future: bool  # it has seen changes that this database has not
    differing: list[int]  # buckets
    pending: list[CachedWithdrawal]  # those that it has yet to confirm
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
        return self.follows and not policy.unmet(self.policy, self.report)

    @property
    def follows(self) -> bool:
        """It has taken all that it was sent, though it may have refused a setting or a model."""
        report, door = self.report, self.board.door
        return (
            not (self.held_back or self.differing or report.faces_lacking)
            and report.position == Position(stamp=door.revision, version=door.version)
            and report.policy == self.policy
        )


def compare(
    board: Board, report: Report, wished: Policy, desired: DesiredState, *, lost_future: bool
) -> Comparison:
    """Read `board` and its door before `desired` follows the site, or it may be the older."""
    door, at = board.door, report.position
    if lost_future or board.review == Board.Review.RESTORED:
        wished = policy.narrowed(
            report, wished, may_lift=bool(board.review and door.lockdown_known)
        )
    differing = desired.differing(door.pk, report.digests, report.takes_whole_days)
    if lost_future or board.review:
        confirmed = board.confirmed_version
        return Comparison(board, report, wished, lost_future, differing, [], confirmed)
    # A home that was put back from an image may lack what it once confirmed.
    floor = board.confirmed_version if at.version >= board.confirmed_version else 0
    later, unlike = desired.withdrawals(door.pk, floor), set(differing)
    pending = [
        each
        for each in later
        if not unlike.isdisjoint(each.buckets)
        and desired.unmet(door.pk, each, report.digests, report.takes_whole_days)
    ]
    # Until it reports a version, an older page that is still on its way could undo the agreement.
    confirmed = min([at.version, door.version, *(each.version - 1 for each in pending)])
    news = any(each.version <= confirmed and each.kind != _AMENDED for each in later)
    return Comparison(board, report, wished, False, differing, pending, confirmed, news)

"""Whether more people followed a grant than were admitted. Pure: time is passed in.

The camera faces those who approach, and does not see the doorway. So a follower is someone who was
seen while the door was free, was not admitted, and is not seen again once it is shut.
"""

from dataclasses import dataclass

SETTLE_S = 10  # for someone who stayed outside to step up and be seen


@dataclass
class Tailgating:
    """Counts are lower bounds: two visits may be one person, so only faces seen together add up."""

    leader: str | None = None  # the first person admitted; None between passages
    _unadmitted: int = 0
    _faceless: int = 0  # admitted by card, and so perhaps the stranger whom the camera sees
    _opened: bool = False
    _shut_s: float | None = None
    _stayed: int = 0

    def admitted(self, person_id: str, faces: int) -> None:
        """`faces` were in view, their own included; 0 for a card alone."""
        if self._shut_s is not None:  # they waited their turn, and a new passage begins
            self._stayed = max(self._stayed, faces, 1)
            return
        self.leader = self.leader or person_id
        self._faceless += not faces
        self._unadmitted = max(self._unadmitted - 1, faces - 1, 0)

    def refused(self, faces: int) -> None:
        if self._shut_s is not None:
            self._stayed = max(self._stayed, faces, 1)
        elif self.leader:
            own = min(self._faceless, 1)
            self._faceless -= own
            self._unadmitted = max(self._unadmitted, max(faces, 1) - own)

    def watch(self, *, free: bool, opened: bool, now_s: float) -> None:
        """`free` while the door is released or open; `opened` once someone could have passed."""
        if self.leader and self._shut_s is None:
            self._opened |= opened
            self._shut_s = None if free else now_s

    @property
    def shut(self) -> bool:
        return self._shut_s is not None

    def settled(self, now_s: float) -> bool:
        return self._shut_s is not None and now_s - self._shut_s >= SETTLE_S

    @property
    def followers(self) -> int:
        return max(0, self._unadmitted - self._stayed) if self._opened else 0

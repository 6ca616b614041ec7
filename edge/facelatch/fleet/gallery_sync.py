"""Reports out, pages in.

A page counts only if it repeats the nonce of the report in hand, and a page that changes anything
uses that nonce up. So nothing that a broker keeps, repeats or reorders can turn a door back.
"""

import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any
from uuid import UUID

from facelatch.control.gallery_writer import GalleryWriter
from facelatch.door.flags import Flag
from facelatch.door.lockdown import in_lockdown
from facelatch.errors import FacelatchError
from facelatch.fleet.door_control import DoorControl
from facelatch.fleet.packing import pack, unpack
from facelatch.gallery.person import CachedTemplate, FaceSummary, StoredFace
from facelatch.gallery.replica import Replica, SyncState
from facelatch.gallery.store import Gallery, as_member
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch.messages.policy import Policy
from facelatch.messages.sync import MAX_FACES, HandedOver, Handover, PackedFace, Page, face_digest
from facelatch.storage import StorageError

log = logging.getLogger(__name__)

NONCE_LIFE_S = 300.0
HEARD_EVERY_S = 3600.0


class GallerySync:
    """The hub client's thread owns it. Any thread may read `state`, `outdated` and `barred`."""

    def __init__(
        self,
        home: Home,
        board: str,
        gallery: Gallery,
        gallery_writer: GalleryWriter,
        door_control: DoorControl,
    ) -> None:
        self._home, self._gallery, self._replica = home, gallery, Replica(gallery)
        self._gallery_writer, self._door_control = gallery_writer, door_control
        self._outdated_flag, self._dismissed_flag = Flag(home, "outdated"), Flag(home, "dismissed")
        self.state = stored = self._replica.state
        self._informed = stored.board == board
        if not self._informed:  # it has joined anew, and keeps its policy until it hears another
            self.state = SyncState(
                board=board, policy=stored.policy, exact_cards=stored.exact_cards
            )
        self.outdated = self._outdated_flag.is_set()  # the hub took away what is still stored
        self._to_erase = self._dismissed_flag.is_set()
        self._tally: Counter[str] = Counter()
        self._locked_down = False  # even if that could not be saved
        self._damaged: set[tuple[str, str]] = set()  # faces that there is no use asking for again
        self._heard_at_s = 0.0
        self._challenge = ""
        self._audit_after: UUID | None = None
        self._wanted: tuple[UUID, ...] = ()
        self.renew_nonce()

    @property
    def dismissed(self) -> bool:
        return self.state.dismissed or self._to_erase

    @property
    def barred(self) -> bool:
        """Whether what is stored may admit more than the hub wants, so that nothing may."""
        return self.outdated or self.dismissed

    @property
    def may_hold_open(self) -> bool:
        """Not before the hub's policy has been stored: that may have cleared the hours."""
        return self._informed and not self.barred

    @property
    def policy(self) -> Policy:
        """A lockdown is kept as a file, so that it needs no gallery to stay in force."""
        lockdown = in_lockdown(self._home, by="hub")
        return self.state.policy.model_copy(update={"lockdown": lockdown})

    def renew_nonce(self) -> None:
        self._nonce, self._nonce_until_s = secrets.token_hex(16), time.monotonic() + NONCE_LIFE_S

    def report_keys(self) -> dict[str, Any]:
        if time.monotonic() > self._nonce_until_s:
            self.renew_nonce()
        after, lacking = (
            self._audit_after,
            self._replica.lacking_faces(MAX_FACES + len(self._damaged)),
        )
        askable = (one for one, digest in lacking.items() if (one, digest) not in self._damaged)
        return {
            "nonce": self._nonce,
            "challenge": self._challenge,
            "position": self.state.position,
            "policy": self.policy,
            "digests": self._replica.digests,
            "faces_lacking": self._replica.faces_lacking,
            "faces_wanted": list(islice(askable, MAX_FACES)),
            "people": self._gallery_writer.size,
            "holdings": None if after is None else self._replica.holdings(after),
            "handovers": [Handover(id=one, person=self._handed_over(one)) for one in self._wanted],
        }

    def awaits(self, page: Page) -> bool:
        return page.nonce == self._nonce and time.monotonic() <= self._nonce_until_s

    def apply(self, page: Page, follow_policy: Callable[[], None]) -> bool:
        """Returns whether the next report will say something new."""
        before = self._progress()
        self._challenge = page.challenge
        self._audit_after, self._wanted = page.audit_after, page.wanted
        try:
            self._follow(page, follow_policy)
        except Exception:
            self.renew_nonce()
            if self._takes_away(page):
                self.outdated = True
                with suppress(OSError):
                    self._outdated_flag.set()
            raise
        if self.outdated and not page.more:
            self._outdated_flag.clear()
            self.outdated = False
        if page.audit_after is not None or page.wanted or self._progress() != before:
            self.renew_nonce()
            return True
        if not page.more:
            self._at_rest()
        return False

    def dismiss(self) -> None:
        """Nobody is admitted from now on. `erase_if_dismissed` does the rest."""
        self._to_erase = True
        with suppress(OSError):
            self._dismissed_flag.set()

    def erase_if_dismissed(self) -> None:
        """Call it until it succeeds: the disk may be full."""
        if self._to_erase:
            state = SyncState(board=self.state.board, policy=self.state.policy, dismissed=True)
            with self._gallery_writer.changing():
                self._replica.reset(state, keep_people=False)
            self.state = state
            self._gallery_writer.forget_removed()
            self._dismissed_flag.clear()
            self._to_erase = False

    def _progress(self) -> object:
        faces = self._replica.faces_lacking, len(self._damaged)
        return self._challenge, self.state, self.policy, self._replica.digests, faces

    def _follow(self, page: Page, follow_policy: Callable[[], None]) -> None:
        locked = self.policy.lockdown
        if page.policy.lockdown and not locked:  # at once, whatever the disk then does
            self._locked_down = True
            self._door_control.set_lockdown(True)
        self._store(page)
        if (locked or self._locked_down) and not page.policy.lockdown:
            follow_policy()  # or the door would open for a moment by hours that have just gone
            self._door_control.set_lockdown(False)
            self._locked_down = False

    def _store(self, page: Page) -> None:
        state = SyncState(
            board=self.state.board,
            position=page.position,
            policy=page.policy,
            exact_cards=self.state.exact_cards if page.exact_cards is None else page.exact_cards,
        )
        changes, faces = self._replica.changes(page), self._faces(page)
        counts = Counter({what: len(people) for what, people in changes})
        if state == self.state and not (counts.total() or faces or page.erased):
            return
        try:
            with self._gallery_writer.changing(changes.removed):
                self._replica.apply(state, changes, faces, page.erased)
        finally:  # the page may be in although the clean-up after it failed
            if self._replica.state == state:
                self.state, self._informed = state, True
        self._tally += counts

    def _takes_away(self, page: Page) -> bool:
        """Whether any of it that is not stored could narrow access."""
        try:
            changes = self._replica.changes(page)
        except StorageError:
            return True
        same_rules = page.policy.model_copy(update={"lockdown": self.state.policy.lockdown})
        return bool(changes.removed or changes.changed) or same_rules != self.state.policy

    def _faces(self, page: Page) -> dict[str, StoredFace]:
        faces = {}
        for delivery in page.faces:
            if self._replica.lacks(str(delivery.id), delivery.digest):
                try:
                    faces[str(delivery.id)] = _stored(delivery.face, delivery.digest)
                except FacelatchError as error:  # the others must still get in
                    log.warning("the face of %s cannot be used: %s", delivery.id, error)
                    self._damaged.add((str(delivery.id), delivery.digest))
        return faces

    def _at_rest(self) -> None:
        if self._tally:
            told = ", ".join(f"{count} {what}" for what, count in sorted(self._tally.items()))
            self._door_control.note(EventBody(event="gallery_synced", detail=told))
            self._tally.clear()
        if time.monotonic() >= self._heard_at_s and (now := self._door_control.trusted.now()):
            self._heard_at_s = time.monotonic() + HEARD_EVERY_S
            self._replica.note_hub_heard(now)

    def _handed_over(self, person_id: UUID) -> HandedOver | None:
        person = self._gallery.get(str(person_id))
        if person is None:
            return None
        enrolment = self._gallery.enrolment(person.id)
        if not (enrolment and person.face):
            return HandedOver(member=as_member(person, None))
        member = as_member(person, face_digest(enrolment))
        return HandedOver(member=member, face=pack(enrolment, person.face.enrolled))


def _stored(face: PackedFace, digest: str) -> StoredFace:
    enrolment = unpack(face)
    if face_digest(enrolment) != digest:
        raise FacelatchError("it is not the one that the hub named")
    cached = CachedTemplate(version=face.signature_version, data=face.signature)
    return StoredFace(
        summary=FaceSummary(views=face.views, pictures=face.pictures, enrolled=face.enrolled),
        enrolment=enrolment,
        template=cached if face.signature else None,
    )

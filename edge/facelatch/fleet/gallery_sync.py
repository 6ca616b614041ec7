"""Reports out, pages in.

A page counts only if it repeats the nonce of the report in hand, and a page that changes anything
uses that nonce up. So nothing that a broker keeps, repeats or reorders can turn a door back.
"""

import secrets
import time
from collections import Counter
from typing import Any
from uuid import UUID

from facelatch.control.gallery_writer import GalleryWriter
from facelatch.door.lockdown import in_lockdown
from facelatch.fleet.door_control import DoorControl
from facelatch.fleet.packing import pack, unpack
from facelatch.gallery.person import FaceSummary, Signed, StoredFace
from facelatch.gallery.replica import Replica, Standing
from facelatch.gallery.store import Gallery, as_member
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch.messages.sync import Addition, Handover, Page, Policy
from facelatch.storage import StorageError

NONCE_LIFE_S = 300.0
HEARD_EVERY_S = 3600.0


class GallerySync:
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
        stored = self._replica.standing
        self.standing = stored if stored.board == board else Standing(board=board)
        self._tally: Counter[str] = Counter()
        self._locked_down = False  # even if that could not be saved
        self.removal_unsaved = False  # or an amendment, which may take access away too
        self._heard_at_s = 0.0
        self._audit_after: UUID | None = None
        self._wanted: tuple[UUID, ...] = ()
        self.renew_nonce()

    @property
    def policy(self) -> Policy:
        """A lockdown is kept as a file, so that it needs no gallery to stay in force."""
        lockdown = in_lockdown(self._home, by="hub")
        return self.standing.policy.model_copy(update={"lockdown": lockdown})

    def renew_nonce(self) -> None:
        self._nonce, self._nonce_until_s = secrets.token_hex(16), time.monotonic() + NONCE_LIFE_S

    def state(self) -> dict[str, Any]:
        """The gallery's keys of a report."""
        if time.monotonic() > self._nonce_until_s:
            self.renew_nonce()
        after = self._audit_after
        return {
            "nonce": self._nonce,
            "position": self.standing.position,
            "policy": self.policy,
            "digest": self._replica.digest,
            "people": self._gallery_writer.size,
            "holdings": None if after is None else self._replica.holdings(after),
            "handovers": [Handover(id=one, person=self._handed_over(one)) for one in self._wanted],
        }

    def awaits(self, page: Page) -> bool:
        return page.nonce == self._nonce and time.monotonic() <= self._nonce_until_s

    def apply(self, page: Page) -> bool:
        """Returns whether the hub now awaits another report."""
        held = self.policy
        moves = page.moves(self.standing.position, held)
        if moves:
            self.renew_nonce()
        if page.policy.lockdown and not held.lockdown:  # at once, whatever the disk then does
            self._locked_down = True
            self._door_control.set_lockdown(True)
        if (page.position, page.policy) != (self.standing.position, held):
            self._store(page)
        if (held.lockdown or self._locked_down) and not page.policy.lockdown:
            self._door_control.set_lockdown(False)
            self._locked_down = False
        self._audit_after, self._wanted = page.audit_after, page.wanted
        if not moves:
            self._at_rest()
        return moves

    def dismiss(self) -> None:
        standing = Standing(board=self.standing.board, dismissed=True)
        with self._gallery_writer.changing():
            self._replica.reset(standing, keep_people=False)
        self.standing = standing

    def _store(self, page: Page) -> None:
        additions = [(each.member, _stored(each)) for each in page.additions]
        standing = Standing(board=self.standing.board, position=page.position, policy=page.policy)
        try:
            with self._gallery_writer.changing():
                self._replica.apply(standing, page.removals, page.amendments, additions)
        except StorageError:
            self.removal_unsaved |= bool(page.removals or page.amendments)
            raise
        finally:  # the page may be in although the clean-up after it failed
            if self._replica.standing == standing:
                self.standing, self.removal_unsaved = standing, False
        changes = {"added": additions, "changed": page.amendments, "removed": page.removals}
        self._tally += Counter({what: len(people) for what, people in changes.items()})

    def _at_rest(self) -> None:
        if self._tally:
            told = ", ".join(f"{count} {what}" for what, count in self._tally.items())
            self._door_control.note(EventBody(event="gallery_synced", detail=told))
            self._tally.clear()
        if time.monotonic() >= self._heard_at_s and (now := self._door_control.trusted_now()):
            self._heard_at_s = time.monotonic() + HEARD_EVERY_S
            self._replica.note_hub_heard(now)

    def _handed_over(self, person_id: UUID) -> Addition | None:
        person = self._gallery.get(str(person_id))
        if person is None:
            return None
        enrolment = self._gallery.enrolment(person.id)
        face = pack(enrolment, person.face.enrolled) if enrolment and person.face else None
        return Addition(member=as_member(person, None), face=face)


def _stored(addition: Addition) -> StoredFace | None:
    if (face := addition.face) is None:
        return None
    cached = Signed(version=face.signature_version, data=face.signature)
    return StoredFace(
        summary=FaceSummary(views=face.views, pictures=face.pictures, enrolled=face.enrolled),
        enrolment=unpack(face),
        signed=cached if face.signature else None,
    )

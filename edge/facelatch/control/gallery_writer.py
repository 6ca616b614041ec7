"""The one place where a gallery is changed, whichever process holds the home."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from facelatch.control.requests import (
    CacheTemplate,
    GalleryRequest,
    RemovePerson,
    Reply,
    SavePerson,
)
from facelatch.door.rules import Rules
from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
from facelatch.link.journal import Journal
from facelatch.messages.log import EventBody
from facelatch.storage import StorageError


class GalleryWriter:
    """Its events carry ids and no names. `version` and `size` can be read without the disk."""

    def __init__(
        self, gallery: Gallery, journal: Journal, note: Callable[[EventBody], object]
    ) -> None:
        self._gallery, self._journal = gallery, journal
        self._note = note
        self._turn = threading.Lock()
        self.version, self.size = gallery.version, gallery.size

    def handle(self, request: GalleryRequest) -> Reply:
        with self._turn:
            match request:
                case SavePerson() if request.seen_version != self._gallery.version:
                    return Reply(outdated=True)
                case SavePerson(person=person, face=face):
                    event = "person_changed" if self._gallery.get(person.id) else "person_added"
                    with self._recorded("face_enrolled" if face else event, person.id):
                        self._gallery.save(person, face)
                case RemovePerson(person_id=person_id, face_only=True):
                    with self._recorded("face_erased", person_id, "on request"):
                        self._withdraw_face(person_id)
                case RemovePerson(person_id=person_id):
                    with self._recorded("person_removed", person_id):
                        self._gallery.remove(person_id)
                    self._forget([person_id])
                case CacheTemplate(person_id=person_id, face_revision=revision):
                    self._gallery.cache(
                        person_id, revision, request.template, beside=request.beside
                    )
        return Reply()

    @contextmanager
    def changing(self, removing: Collection[str] = ()) -> Iterator[None]:
        """For a hub's changes, which come many at a time."""
        with self._turn:
            try:
                yield
            finally:
                self.version, self.size = self._gallery.version, self._gallery.size
        self._forget(removing)

    def forget_removed(self) -> None:
        """Take the names of all who are no longer here out of the journal."""
        named = self._journal.named()
        self._journal.forget([one for one in named if one and not self._gallery.get(one)])

    def enforce_retention(self, rules: Rules, now: datetime) -> None:
        """Erase the faces that are past their limit. `now` must be a trusted time.

        A hub counts admissions at every door, so here the limit runs from when it was last heard.
        """
        heard = self._gallery.hub_heard

        def due(person: Person | None) -> bool:
            if not (person and person.face and person.retained_from):
                return False
            since = max(person.retained_from, heard or person.retained_from)
            return rules.face_expired(person.access, since, now)

        self._gallery.start_retention(now)
        for person in filter(due, self._gallery.retained_before(now, rules.retention_days)):
            with self._turn, self._recorded("face_erased", person.id, "past the retention limit"):
                if due(self._gallery.get(person.id)):  # they may have come in since the listing
                    self._withdraw_face(person.id)
        self._gallery.scrub()

    def _forget(self, person_ids: Collection[str]) -> None:
        with suppress(StorageError):  # the removal stands, and `forget_removed` tries again
            self._journal.forget(person_ids)

    def _withdraw_face(self, person_id: str) -> None:
        """Their consent ends with it, as at a hub: a new face needs a new one."""
        with self._gallery.together():
            self._gallery.erase_face(person_id)
            if (person := self._gallery.get(person_id)) and person.access.consent:
                access = person.access.model_copy(update={"consent": None})
                self._gallery.save(person.model_copy(update={"access": access}))

    @contextmanager
    def _recorded(self, event: str, person_id: str, detail: str | None = None) -> Iterator[None]:
        """The event follows the change, even one whose clean-up then fails."""
        try:
            yield
        finally:
            if self._gallery.version != self.version:
                self.version, self.size = self._gallery.version, self._gallery.size
                self._note(EventBody(event=event, person_id=person_id, detail=detail))

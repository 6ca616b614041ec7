"""The one place where a gallery is changed, whichever process holds the home."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from facelatch.control.requests import (
    CacheSignature,
    GalleryRequest,
    RemovePerson,
    Reply,
    SavePerson,
)
from facelatch.door.rules import Rules
from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
from facelatch.messages.log import EventBody


class GalleryWriter:
    """Its events carry ids and no names. `version` and `size` can be read without the disk."""

    def __init__(self, gallery: Gallery, note: Callable[[EventBody], object]) -> None:
        self._gallery = gallery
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
                        self._gallery.erase_face(person_id)
                case RemovePerson(person_id=person_id):
                    with self._recorded("person_removed", person_id):
                        self._gallery.remove(person_id)
                case CacheSignature(person_id=person_id, face_revision=revision):
                    self._gallery.cache(person_id, revision, request.signed, beside=request.beside)
        return Reply()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """For a hub's changes, which come many at a time."""
        with self._turn:
            try:
                yield
            finally:
                self.version, self.size = self._gallery.version, self._gallery.size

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
        for person in filter(due, self._gallery.people()):
            with self._turn, self._recorded("face_erased", person.id, "past the retention limit"):
                if due(self._gallery.get(person.id)):  # they may have come in since the listing
                    self._gallery.erase_face(person.id)
        self._gallery.scrub()

    @contextmanager
    def _recorded(self, event: str, person_id: str, detail: str | None = None) -> Iterator[None]:
        """The event follows the change, even one whose clean-up then fails."""
        try:
            yield
        finally:
            if self._gallery.version != self.version:
                self.version, self.size = self._gallery.version, self._gallery.size
                self._note(EventBody(event=event, person_id=person_id, detail=detail))

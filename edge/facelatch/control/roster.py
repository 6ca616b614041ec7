"""Keeping a recogniser in step with the gallery."""

from collections.abc import Iterator

from facelatch.control.desk import Desk
from facelatch.face.enrolment import Enrolment
from facelatch.gallery.person import Signed
from facelatch.model import Model
from facelatch.recognizer import Recognizer


class Roster:
    """Signatures stream in one at a time, and an enrolment is read only to sign it anew."""

    def __init__(self, desk: Desk) -> None:
        settings = desk.config.recognition
        self.recognizer = Recognizer(Model.load(settings.model), settings.stranger_chance)
        self._desk = desk
        self._version = -1
        self._loaded: dict[str, int] = {}

    @property
    def outdated(self) -> bool:
        """Cheap enough to ask at every frame."""
        return self._desk.gallery.version != self._version

    def refresh(self) -> None:
        version = self._desk.gallery.version
        if version != self._version:
            revisions = self._desk.gallery.face_revisions()
            for person_id in self._loaded.keys() - revisions.keys():
                self.recognizer.remove(person_id)
                del self._loaded[person_id]
            self.recognizer.add_many(self._signatures(revisions))
            self._version = version

    def _signatures(self, revisions: dict[str, int]) -> Iterator[tuple[str, bytes]]:
        wanted = self.recognizer.signature_version
        for person_id, revision in revisions.items():
            if self._loaded.get(person_id) == revision:
                continue
            signature = self._desk.gallery.signature(person_id, wanted)
            if signature is None:
                enrolment = self._desk.gallery.enrolment(person_id)
                if enrolment is None:  # erased this instant
                    continue
                signature = self.recognizer.sign(Enrolment.from_bytes(enrolment))
                signed = Signed(version=wanted, data=signature)
                self._desk.keep_signature(person_id, revision, signed)
            self._loaded[person_id] = revision
            yield person_id, signature

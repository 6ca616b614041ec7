"""Keeping a recogniser in step with the gallery."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from facelatch.config import RecognitionSettings
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.recognition import recognition_in_force
from facelatch.control.requests import CacheSignature
from facelatch.errors import FacelatchError
from facelatch.face.enrolment import Enrolment
from facelatch.gallery.findings import StampedVerdict
from facelatch.gallery.person import Signed
from facelatch.matching.verdict import Verdict
from facelatch.recognizer import Recognizer

log = logging.getLogger(__name__)

# What one step may do. Each addition to the recogniser has a fixed cost, so they are gathered.
REMOVED_A_STEP, LOADED_A_STEP, GATHERED = 2, 100, 50


class TemplateLoader:
    """Signatures stream in one at a time, and an enrolment is read only to sign it anew.

    One with `settings` of its own is a successor: it leaves the signatures in use as they are.
    """

    def __init__(self, client: GalleryClient, settings: RecognitionSettings | None = None) -> None:
        self.successor = settings is not None
        settings = settings or recognition_in_force(client.home, client.config)
        self.recognizer = Recognizer(settings.load_model(), settings.stranger_chance)
        self._client = client
        self._version = -1
        self._loaded: dict[str, int] = {}
        self._gone: set[str] = set()
        self._missing: dict[str, int] = {}
        self._gathered: dict[str, tuple[int, bytes]] = {}

    @property
    def outdated(self) -> bool:
        """Cheap enough to ask at every frame."""
        unfinished = self._gone or self._missing or self._gathered
        return bool(unfinished) or self._client.gallery.version != self._version

    def refresh(self) -> None:
        """Catch up, however long that takes."""
        if self.outdated:
            self._survey()
            self._remove(len(self._gone))
            self.recognizer.add_many(self._everyone())

    def step(self) -> None:
        """Catch up a little: it makes at most one signature, so it fits between two frames."""
        self._survey()
        self._remove(REMOVED_A_STEP)
        for person_id in list(islice(self._missing, LOADED_A_STEP)):
            if self._gather(person_id):
                break
        if len(self._gathered) >= (GATHERED if self._missing else 1):
            self.recognizer.add_many(self._take_gathered())

    def stamp(self, verdict: Verdict) -> StampedVerdict:
        return StampedVerdict(
            **vars(verdict),
            model_id=self.recognizer.model.id,
            stranger_chance=self.recognizer.acceptor.stranger_chance,
            face_revision=self._loaded.get(verdict.person_id or ""),
        )

    def set_threshold(self, stranger_chance: float) -> None:
        recognizer = self.recognizer
        recognizer.acceptor = replace(recognizer.acceptor, stranger_chance=stranger_chance)

    def _survey(self) -> None:
        version = self._client.gallery.version
        if version != self._version:
            now = self._client.gallery.face_revisions()
            # A replaced face goes too, even if its successor turns out to be unreadable.
            self._gone = {one for one, loaded in self._loaded.items() if now.get(one) != loaded}
            self._gathered = {k: v for k, v in self._gathered.items() if now.get(k) == v[0]}
            self._missing = {
                one: revision
                for one, revision in now.items()
                if self._loaded.get(one) != revision and one not in self._gathered
            }
            self._version = version

    def _remove(self, most: int) -> None:
        """Until their turn comes they are still refused: the gallery has the last word."""
        for person_id in list(islice(self._gone, most)):
            self.recognizer.remove(person_id)
            self._gone.remove(person_id)
            del self._loaded[person_id]

    def _everyone(self) -> Iterator[tuple[str, bytes]]:
        for person_id in list(self._missing):
            self._gather(person_id)
            yield from self._take_gathered()
        yield from self._take_gathered()

    def _take_gathered(self) -> Iterator[tuple[str, bytes]]:
        for person_id in list(self._gathered):
            self._loaded[person_id], signature = self._gathered.pop(person_id)
            self._gone.discard(person_id)
            yield person_id, signature

    def _gather(self, person_id: str) -> bool:
        """Returns whether their signature had to be made."""
        revision = self._missing.pop(person_id)
        cached = self._client.gallery.signature(person_id, self.recognizer.signature_version)
        if signature := cached or self._sign(person_id, revision):
            self._gathered[person_id] = revision, signature
        return cached is None

    def _sign(self, person_id: str, revision: int) -> bytes | None:
        stored = self._client.gallery.enrolment(person_id)
        if stored is None:  # erased this instant
            return None
        try:
            enrolment = Enrolment.from_bytes(stored)
        except FacelatchError as error:  # one such, from a newer hub, must not shut out the rest
            log.warning("%s cannot be recognised: %s", person_id, error)
            return None
        version, data = self.recognizer.signature_version, self.recognizer.sign(enrolment)
        signed = Signed(version=version, data=data)
        self._client.keep_signature(
            CacheSignature(
                person_id=person_id, face_revision=revision, signed=signed, beside=self.successor
            )
        )
        return data

"""Keeping a recogniser in step with stored faces, at a door and at the hub alike."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import Generic, TypeVar

from facelatch.errors import FacelatchError
from facelatch.face.enrolment import Enrolment
from facelatch.recognizer import Recognizer

log = logging.getLogger(__name__)

# What one step may do. Each addition to the recogniser has a fixed cost, so they are gathered.
REMOVED_A_STEP, LOADED_A_STEP, GATHERED = 2, 100, 50

Revision = TypeVar("Revision")


class TemplateSync(ABC, Generic[Revision]):
    """Templates stream in one at a time, and an enrolment is read only to make one anew."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer = recognizer
        self._version = -1
        self._loaded: dict[str, Revision] = {}
        self._gone: set[str] = set()
        self._missing: dict[str, Revision] = {}
        self._gathered: dict[str, tuple[Revision, bytes]] = {}

    @abstractmethod
    def store_version(self) -> int:
        """It changes whenever `revisions` may have."""

    @abstractmethod
    def revisions(self) -> dict[str, Revision]:
        """Of each stored face, by person."""

    @abstractmethod
    def cached(self, person_id: str) -> bytes | None:
        """Their template, if one is stored for this recogniser."""

    @abstractmethod
    def enrolment(self, person_id: str) -> bytes | None: ...

    @abstractmethod
    def keep(self, person_id: str, revision: Revision, template: bytes) -> None:
        """Cache it, unless the face has changed meanwhile."""

    @property
    def outdated(self) -> bool:
        """Cheap enough to ask at every frame."""
        unfinished = self._gone or self._missing or self._gathered
        return bool(unfinished) or self.store_version() != self._version

    def refresh(self) -> None:
        """Catch up, however long that takes."""
        if self.outdated:
            self._survey()
            self._remove(len(self._gone))
            self.recognizer.add_many(self._everyone())

    def step(self) -> None:
        """Catch up a little: it makes at most one template, so it fits between two frames."""
        self._survey()
        self._remove(REMOVED_A_STEP)
        for person_id in list(islice(self._missing, LOADED_A_STEP)):
            if self._gather(person_id):
                break
        if len(self._gathered) >= (GATHERED if self._missing else 1):
            self.recognizer.add_many(self._take_gathered())

    def make(self, person_id: str, revision: Revision) -> bytes | None:
        """Their template, from their enrolment. It is cached, and not loaded."""
        stored = self.enrolment(person_id)
        if stored is None:  # erased this instant
            return None
        try:
            template = self.recognizer.make_template(Enrolment.from_bytes(stored))
        except FacelatchError as error:  # one such, from a newer hub, must not shut out the rest
            log.warning("%s cannot be recognised: %s", person_id, error)
            return None
        self.keep(person_id, revision, template)
        return template

    def _survey(self) -> None:
        version = self.store_version()
        if version != self._version:
            now = self.revisions()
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
            self._loaded[person_id], template = self._gathered.pop(person_id)
            self._gone.discard(person_id)
            yield person_id, template

    def _gather(self, person_id: str) -> bool:
        """Returns whether their template had to be made."""
        revision = self._missing.pop(person_id)
        cached = self.cached(person_id)
        if template := cached or self.make(person_id, revision):
            self._gathered[person_id] = revision, template
        return cached is None

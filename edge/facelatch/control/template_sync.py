"""Keeping a recogniser in step with stored faces, at a door and at the hub alike."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Generic, TypeVar

from facelatch.arrays import use_one_core
from facelatch.errors import FacelatchError
from facelatch.face.enrolment import Enrolment
from facelatch.matching import search_key
from facelatch.matching.calibration import DEFAULT_STRANGER_CHANCE
from facelatch.model import Model
from facelatch.recognizer import Recognizer

log = logging.getLogger(__name__)

# What one step may read. Each change to the recogniser has a fixed cost, so additions are gathered.
LOADED_A_STEP, GATHERED = 100, 50

Revision = TypeVar("Revision")


class TemplateSync(ABC, Generic[Revision]):
    """The recogniser holds everyone's search key, and asks here for its candidates' templates.
    An enrolment is read only to make a template anew."""

    def __init__(self, model: Model, stranger_chance: float = DEFAULT_STRANGER_CHANCE) -> None:
        use_one_core()
        self.recognizer = Recognizer(model, stranger_chance, self._read_template)
        self._version: int | None = None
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

    def changed_since(self, version: int) -> Mapping[str, Revision | None] | None:
        """Only the revisions that may have changed, if the store can tell. None is no face."""
        return None

    @abstractmethod
    def cached(self, person_id: str) -> bytes | None:
        """Their template, if one is stored for this recogniser."""

    @abstractmethod
    def search_keys(self) -> Iterable[tuple[str, bytes]]:
        """Of all the templates that are stored for this recogniser, by person."""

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

    def refresh(self, making_s: float = math.inf) -> None:
        """Catch up. Templates that are not made after `making_s` are left to later steps."""
        if not self.outdated:
            return
        self._survey()
        if len(self._missing) > LOADED_A_STEP:
            for person_id, key in self.search_keys():
                if person_id in self._missing:
                    self._gathered[person_id] = self._missing.pop(person_id), key
        until_s = time.monotonic() + making_s
        for person_id in list(self._missing):
            if self._gather(person_id) and time.monotonic() > until_s:
                break
        self._hand_over()

    def step(self) -> None:
        """Catch up a little: it makes at most one template, so it fits between two frames."""
        self._survey()
        for person_id in list(islice(self._missing, LOADED_A_STEP)):
            if self._gather(person_id):
                break
        if self._gone or len(self._gathered) >= (GATHERED if self._missing else 1):
            self._hand_over()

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

    def _read_template(self, person_id: str) -> bytes | None:
        """The cache lacks it if the disk was full, or another model's has taken its place."""
        return self.cached(person_id) or self.make(person_id, self._loaded[person_id])

    def _survey(self) -> None:
        version = self.store_version()
        if version == self._version:
            return
        changed = None if self._version is None else self.changed_since(self._version)
        if changed is None:
            known = dict.fromkeys([*self._loaded, *self._missing, *self._gathered])
            changed = known | self.revisions()
        for person_id, revision in changed.items():
            self._note(person_id, revision)
        self._version = version

    def _note(self, person_id: str, revision: Revision | None) -> None:
        if person_id in self._gathered and self._gathered[person_id][0] == revision:
            return
        self._gathered.pop(person_id, None)
        self._missing.pop(person_id, None)
        self._gone.discard(person_id)
        if self._loaded.get(person_id) == revision:
            return
        # A replaced face goes too, even if its successor turns out to be unreadable.
        if person_id in self._loaded:
            self._gone.add(person_id)
        if revision is not None:
            self._missing[person_id] = revision

    def _gather(self, person_id: str) -> bool:
        """Returns whether their template had to be made."""
        revision = self._missing.pop(person_id)
        cached = self.cached(person_id)
        if template := cached or self.make(person_id, revision):
            self._gathered[person_id] = revision, search_key.of_template(template)
        return cached is None

    def _hand_over(self) -> None:
        """All at once, so that the site is learned again once."""
        gone, gathered, self._gone, self._gathered = self._gone, self._gathered, set(), {}
        for person_id in gone:
            del self._loaded[person_id]
        self._loaded |= {one: revision for one, (revision, _) in gathered.items()}
        self.recognizer.change(gone, {one: key for one, (_, key) in gathered.items()})

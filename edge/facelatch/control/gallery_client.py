"""Where a command hands in its change."""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime, timezone

from facelatch.capture.camera import LiveSettings
from facelatch.config import Config
from facelatch.control.gallery_writer import GalleryWriter
from facelatch.control.local_socket import call_or_serve
from facelatch.control.requests import (
    CacheTemplate,
    ControlError,
    GalleryRequest,
    RemovePerson,
    Reply,
    SavePerson,
)
from facelatch.errors import FacelatchError
from facelatch.gallery.person import Person, StoredFace
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.messages.log import EventBody

log = logging.getLogger(__name__)

Change = tuple[Person, StoredFace | None]


class GalleryClient:
    """`gallery` is for reading. The home's lock is held only for the moment of a write."""

    def __init__(self, home: Home, config: Config) -> None:
        self.home = home
        self.config = config
        self._made = home.gallery.exists()
        self._gallery = Gallery.read(home)

    @property
    def gallery(self) -> Gallery:
        if not self._made and self.home.gallery.exists():  # by the first change, ours or another's
            self._gallery.close()
            self._made, self._gallery = True, Gallery.read(self.home)
        return self._gallery

    def close(self) -> None:
        self._gallery.close()

    def camera_settings(self) -> LiveSettings:
        """The config's, and what the camera must give for the people here to be recognised."""
        from facelatch.face.enrolment import Enrolment  # slow, and most commands need no face

        kinds: set[str] = set()
        with suppress(FacelatchError):  # whoever loads that enrolment says what is wrong with it
            if data := self.gallery.newest_enrolment():
                kinds = Enrolment.from_bytes(data).picture_kinds
        return self.config.camera.model_copy(update={"enrolled_in_infrared": "infrared" in kinds})

    def require_own_people(self) -> None:
        if self.home.membership.exists():
            raise ControlError("this door's people come from its hub: change them there")

    def submit(self, request: GalleryRequest) -> Reply:
        if isinstance(request, SavePerson | RemovePerson):
            self.require_own_people()
        if isinstance(request, SavePerson) and self.home.on_trial:
            raise ControlError(
                "this door is being upgraded: try again in a few minutes. "
                "You can remove someone or lock the door down meanwhile"
            )
        return call_or_serve(self.home, request, lambda: self._serve_ourselves(request))

    def save(self, decide: Callable[[], Change]) -> Person:
        """Store what `decide` makes of the gallery; if that changed meanwhile, ask it again."""
        while True:
            version = self.gallery.version
            person, face = decide()
            request = SavePerson(seen_version=version, person=person, face=face)
            if not self.submit(request).outdated:
                return person

    def keep_template(self, request: CacheTemplate) -> None:
        """Only a cache: a full disk must not stop recognition."""
        try:
            self.submit(request)
        except (FacelatchError, OSError) as error:
            log.warning("a template could not be cached: %s", error)

    def _serve_ourselves(self, request: GalleryRequest) -> Reply:
        with (
            closing(Gallery.open(self.home)) as gallery,
            closing(Journal.open(self.home, self.config.door.id)) as journal,
        ):

            def note(event: EventBody) -> None:
                journal.append(event, datetime.now(timezone.utc))

            return GalleryWriter(gallery, journal, note).handle(request)

"""A recogniser that is kept in step with a door's gallery."""

from dataclasses import replace

from facelatch.config import RecognitionSettings
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.installed_networks import InstalledNetworks
from facelatch.control.recognition import recognition_in_force
from facelatch.control.requests import CacheTemplate
from facelatch.control.template_sync import TemplateSync
from facelatch.gallery.findings import StampedVerdict
from facelatch.gallery.person import CachedTemplate
from facelatch.matching.verdict import Verdict
from facelatch.model import Model


class TemplateLoader(TemplateSync[int]):
    """One with `settings` of its own is a successor: it leaves the cache in use as it is."""

    def __init__(
        self,
        client: GalleryClient,
        settings: RecognitionSettings | None = None,
        model: Model | None = None,
    ) -> None:
        self.successor = settings is not None
        settings = settings or recognition_in_force(client.home, client.config)
        self._client, self._settings = client, settings
        self._bare_model = model or settings.load_model()
        installed = InstalledNetworks(client.home.folder)
        self.networks_stamp = installed.stamp()
        self.equipped = installed.equip(self._bare_model)
        super().__init__(self.equipped.model, settings.stranger_chance)

    def with_present_networks(self) -> "TemplateLoader":
        """A successor of the same model and threshold."""
        threshold = {"stranger_chance": self.recognizer.stranger_chance}
        settings = self._settings.model_copy(update=threshold)
        return TemplateLoader(self._client, settings, self._bare_model)

    def stamp(self, verdict: Verdict) -> StampedVerdict:
        return StampedVerdict(
            **vars(replace(verdict, clear=self.recognizer.visits_to_a_chance > 1)),
            model_id=self.recognizer.model.id,
            stranger_chance=self.recognizer.stranger_chance,
            face_revision=self._loaded.get(verdict.person_id or ""),
        )

    def set_threshold(self, stranger_chance: float) -> None:
        self.recognizer.stranger_chance = stranger_chance

    def store_version(self) -> int:
        return self._client.gallery.last_face_change

    def changed_since(self, version: int) -> dict[str, int | None] | None:
        return self._client.gallery.faces_changed_since(version)

    def revisions(self) -> dict[str, int]:
        return self._client.gallery.face_revisions()

    def cached(self, person_id: str) -> bytes | None:
        return self._client.gallery.template(person_id, self.recognizer.template_version)

    def search_keys(self) -> list[tuple[str, bytes]]:
        return self._client.gallery.search_keys(self.recognizer.template_version)

    def enrolment(self, person_id: str) -> bytes | None:
        return self._client.gallery.enrolment(person_id)

    def keep(self, person_id: str, revision: int, template: bytes) -> None:
        cached = CachedTemplate(version=self.recognizer.template_version, data=template)
        self._client.keep_template(
            CacheTemplate(
                person_id=person_id, face_revision=revision, template=cached, beside=self.successor
            )
        )

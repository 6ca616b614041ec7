"""Bringing the recogniser to the model and threshold that the hub wants, or else leaving it be."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future

from facelatch.config import Config
from facelatch.control.recognition import Choice
from facelatch.errors import FacelatchError
from facelatch.fleet.door_control import DoorControl
from facelatch.fleet.models import Download, drop_models
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch.messages.sync import ModelOffer
from facelatch.messages.upkeep import ModelPart, ModelRequest

log = logging.getLogger(__name__)

ASK_AGAIN_S = 10.0
RETRY_FIRST_S, RETRY_MAX_S = 60.0, 86_400.0


class Rollout:
    def __init__(
        self,
        home: Home,
        config: Config,
        gallery: Gallery,
        own_id: str,
        door_control: DoorControl,
        send: Callable[[ModelRequest], None],
    ) -> None:
        self._home, self._config, self._gallery = home, config, gallery
        self._door_control, self._send = door_control, send
        self._own_id = own_id
        self._in_force = Choice.read(home, config)
        self._chance = self._in_force.stranger_chance
        self._offer: ModelOffer | None = None
        self._download: Download | None = None
        self._adopting: tuple[Choice, Future[str]] | None = None
        self._last_tried: Choice | None = None
        self._ask_at_s = self._retry_at_s = 0.0
        self._patience_s = RETRY_FIRST_S
        self.problem: str | None = None

    @property
    def model_id(self) -> str:
        return self._in_force.model_id or self._own_id

    def want(self, offer: ModelOffer | None, stranger_chance: float) -> None:
        offer = None if offer and offer.id == self._own_id else offer
        if (offer, stranger_chance) == (self._offer, self._chance):
            return
        self._offer, self._chance = offer, stranger_chance
        self._retry_at_s, self._patience_s, self.problem = 0.0, RETRY_FIRST_S, None
        self._download = Download(self._home, offer) if offer else None
        if offer and not self._config.hub.allow_model:
            self._download, self.problem = None, "the hub's model needs hub.allow_model"

    def take(self, part: ModelPart) -> None:
        try:
            if self._download and self._download.take(part):
                self._ask_at_s = 0.0
        except (FacelatchError, OSError) as error:
            self._failed(error)

    def turn(self) -> None:
        try:
            if self._adopting is None:
                self._begin()
            elif self._adopting[1].done():
                (choice, outcome), self._adopting = self._adopting, None
                self._finish(choice, outcome.result())
        except (FacelatchError, OSError) as error:
            self._failed(error)

    def _begin(self) -> None:
        now_s, download = time.monotonic(), self._download
        resting = now_s < self._retry_at_s
        model_id = download.offer.id if download else None
        if resting or (download and not download.done):
            model_id = self._in_force.model_id  # a stricter threshold waits for no model
            if download and not resting and now_s >= self._ask_at_s:
                self._ask_at_s = now_s + ASK_AGAIN_S
                self._send(download.request)
        choice = Choice(model_id=model_id, stranger_chance=self._chance)
        if choice == self._in_force or (resting and choice == self._last_tried):
            return
        if outcome := self._door_control.adopt(choice.settings(self._home, self._config)):
            self._adopting, self._last_tried = (choice, outcome), choice

    def _finish(self, choice: Choice, signature_version: str) -> None:
        choice.save(self._home)
        before, self._in_force = self._in_force, choice
        offered = self._offer.id if self._offer else None
        if choice.model_id == offered:
            self.problem = None
        if choice.model_id != before.model_id:
            self._door_control.note(EventBody(event="model_changed", detail=self.model_id))
            self._gallery.drop_signatures(keep=signature_version)
            drop_models(self._home, keep=(choice.model_id, offered))

    def _failed(self, error: Exception) -> None:
        """Its files go too, so that the next try fetches them afresh."""
        self.problem = f"model {self.model_id} stays in use: {error}"
        log.warning("%s", self.problem)
        self._door_control.note(EventBody(event="model_failed", detail=str(error)))
        drop_models(self._home, keep=(self._in_force.model_id,))
        self._retry_at_s = time.monotonic() + self._patience_s
        self._patience_s = min(4 * self._patience_s, RETRY_MAX_S)

"""A file from the hub: asked for by its hash, fetched in parts, and checked."""

import hashlib
import time

from facelatch.errors import FacelatchError
from facelatch.messages.policy import FileOffer
from facelatch.messages.upkeep import FilePart, FileRequest

ASK_AGAIN_S = 10.0


class Download:
    def __init__(self, offer: FileOffer) -> None:
        self._offer = offer
        self._data = bytearray()
        self._ask_at_s = 0.0

    def request(self) -> FileRequest | None:
        """The next one to send, or None while an answer may be on its way."""
        if time.monotonic() < self._ask_at_s:
            return None
        self._ask_at_s = time.monotonic() + ASK_AGAIN_S
        return FileRequest(sha256=self._offer.sha256, offset=len(self._data))

    def take(self, part: FilePart) -> bytes | None:
        """The whole file, once this part completes it."""
        if (part.sha256, part.offset) != (self._offer.sha256, len(self._data)):
            return None
        self._data += part.data
        self._ask_at_s = 0.0
        if len(self._data) < self._offer.size:
            return None
        data, self._data = bytes(self._data), bytearray()
        if hashlib.sha256(data).hexdigest() != self._offer.sha256:
            raise FacelatchError("its checksum is not the one that the hub signed")
        return data

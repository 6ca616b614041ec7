"""Fetching the pretrained networks from the hub. The recogniser finds them on the disk."""

import logging
import time
from collections.abc import Callable, Collection

from facelatch.control.installed_networks import FileStamp, InstalledNetworks
from facelatch.errors import FacelatchError
from facelatch.fleet.download import Download
from facelatch.home import Home
from facelatch.messages.policy import FileOffer
from facelatch.messages.upkeep import FilePart, FileRequest

log = logging.getLogger(__name__)

RETRY_FIRST_S, RETRY_MAX_S = 60.0, 86_400.0


class NetworkFetcher:
    """It asks by the checksums pinned here, so a hub can send no other file in their place."""

    def __init__(self, home: Home, send: Callable[[FileRequest], None]) -> None:
        self._installed, self._send = InstalledNetworks(home.folder), send
        self.offered: Collection[str] = ()
        self._surveyed: tuple[FileStamp, Collection[str]] | None = None
        self._downloads: dict[str, Download] = {}
        self._retry_at_s, self._patience_s = 0.0, RETRY_FIRST_S

    def turn(self) -> None:
        if not self.offered or time.monotonic() < self._retry_at_s:
            return
        if (now := (self._installed.stamp(), self.offered)) != self._surveyed:
            self._surveyed = now
            self._downloads = {
                file.name: self._downloads.get(file.name)
                or Download(FileOffer(sha256=file.sha256, size=file.size))
                for file in self._installed.lacking()
                if file.sha256 in self.offered
            }
        for download in self._downloads.values():
            if request := download.request():
                self._send(request)

    def take(self, part: FilePart) -> None:
        try:
            for name, download in list(self._downloads.items()):
                if data := download.take(part):
                    del self._downloads[name]
                    self._installed.store({name: data})
        except (FacelatchError, OSError) as error:
            log.warning("a network from the hub is not stored: %s", error)
            self._surveyed, self._retry_at_s = None, time.monotonic() + self._patience_s
            self._patience_s = min(4 * self._patience_s, RETRY_MAX_S)

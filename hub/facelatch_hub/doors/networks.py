"""The pretrained networks in the hub's home, which it uses itself and offers to its doors."""

from functools import lru_cache

from facelatch.control.installed_networks import FileStamp, InstalledNetworks
from facelatch.messages.upkeep import FILE_PART_BYTES
from facelatch.networks import FILES
from facelatch_hub.boot import current


def installed() -> InstalledNetworks:
    return InstalledNetworks(current().home.folder)


def offered() -> tuple[str, ...]:
    """Their checksums; or none, unless both files are sound."""
    return tuple(_files())


def file_part(sha256: str, offset: int) -> bytes:
    return _files().get(sha256, b"")[offset : offset + FILE_PART_BYTES]


def _files() -> dict[str, bytes]:
    place = installed()
    return _read(place, place.stamp())


@lru_cache(1)
def _read(place: InstalledNetworks, stamp: FileStamp) -> dict[str, bytes]:
    networks = place.read()
    return {file.sha256: networks.files[file.name] for file in FILES} if networks else {}

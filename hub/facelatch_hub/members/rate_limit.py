"""How often one address may use the members' pages."""

import ipaddress
import time
from dataclasses import dataclass

from django.core.cache.backends.locmem import LocMemCache
from django.http import HttpRequest

from facelatch_hub.config import WebSettings

counts = LocMemCache("members' pages", {"OPTIONS": {"MAX_ENTRIES": 20_000}})


@dataclass(frozen=True)
class Limit:
    name: str
    most: int
    within_s: int

    def is_exceeded_by(self, address: str) -> bool:
        """This counts as one more."""
        key = f"{self.name}/{address}/{int(time.time() // self.within_s)}"
        counts.add(key, 0, 2 * self.within_s)
        return counts.incr(key) > self.most


# A site's members may all share the address of its Wi-Fi.
READING, CHANGING = Limit("reading", 120, 60), Limit("changing", 30, 60)
ASKING_FOR_LINKS = Limit("links", 20, 3600)


def address_of(request: HttpRequest, web: WebSettings) -> str:
    """A proxy adds the last entry itself. One IPv6 customer has a whole /64."""
    forwarded = request.headers.get("X-Forwarded-For", "") if web.behind_proxy else ""
    try:
        address = ipaddress.ip_address(
            forwarded.rpartition(",")[2].strip() or request.META["REMOTE_ADDR"]
        )
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Address(int(address) >> 64 << 64))
    return str(address)

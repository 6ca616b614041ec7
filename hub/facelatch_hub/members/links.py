"""A link is a member's only credential. The hub keeps just its hash."""

import hashlib
import secrets
from datetime import datetime

from django.utils import timezone

from facelatch.config import is_loopback
from facelatch_hub.boot import current
from facelatch_hub.common.restrictions import keyed_hash
from facelatch_hub.models import MemberLink, Person

PREFIX = "member/"


def front_page() -> str:
    """Where anyone can ask for a fresh link."""
    config = current().config
    return f"{(config.members or config.web).url}/{PREFIX}"


def notice() -> str | None:
    """For whoever hands links out."""
    config = current().config
    web = config.members or config.web
    if is_loopback(web.listen) and not web.behind_proxy:
        return "links open only on the hub's own computer: set up [members] in hub.toml"
    if web.own_certificate:
        return "phones will not trust the hub's own certificate: set up [members] in hub.toml"
    return None


def make(person: Person, expires: datetime, *, mailed: bool = False) -> str:
    """One that is mailed ends when their address changes, since the old one may not be theirs."""
    token, mailed_to = secrets.token_urlsafe(24), keyed_hash(person.email if mailed else None)
    MemberLink.objects.create(
        sha256=_hashed(token), person=person, mailed_to=mailed_to, expires=expires
    )
    return front_page() + token


def end(link: str) -> None:
    MemberLink.objects.filter(pk=_hashed(link.rpartition("/")[2])).delete()


def owner(token: str) -> Person | None:
    link = MemberLink.objects.filter(pk=_hashed(token), expires__gt=timezone.now()).first()
    return link.person if link and link.mailed_to in ("", keyed_hash(link.person.email)) else None


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()

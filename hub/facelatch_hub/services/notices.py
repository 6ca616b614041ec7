"""Narrowing that reaches the doors while its command still waits for the site's lock.

As with a lockdown, a notice lies in the hub's home until the database has the change too. The
worker obeys it meanwhile. The work ahead is left as it is, and the change is stored after it.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal
from uuid import UUID

from django.db import connection
from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from facelatch.home import HomeError, drafting
from facelatch_hub.boot import current
from facelatch_hub.errors import HubError

GRACE_S = 0.25  # a command that need not wait is done by then, so doors are told only once


class Bar(BaseModel):
    """Of a person, or of just one of their cards."""

    v: Literal[1] = 1
    actor: str
    person: UUID
    lost_card: str | None = None


class HoldEnd(BaseModel):
    v: Literal[1] = 1
    actor: str
    door_id: int
    id: UUID
    expires: AwareDatetime


Notice = Bar | HoldEnd
_NOTICE = TypeAdapter[Notice](Notice)


@contextmanager
def posted(notice: Notice | None) -> Iterator[None]:
    """It goes if the change is stored or refused. It stays if the command dies or gives up."""
    if notice is None or connection.in_atomic_block:  # part of a change that may yet be undone
        yield
        return
    path = current().home.folder / f"notice-{secrets.token_hex(8)}.json"
    with suppress(OSError, HomeError), drafting(path) as draft:  # the database may be elsewhere
        draft.write_text(notice.model_dump_json(), "utf-8")
    try:
        yield
    except HubError:
        path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)


def waiting(for_s: float = GRACE_S) -> dict[Path, Notice]:
    """Read these before the database, or one that is stored in between would be missed."""
    found = {}
    for path in sorted(current().home.folder.glob("notice-*.json")):
        with suppress(OSError, ValidationError):
            if abs(time.time() - path.stat().st_mtime) >= for_s:
                found[path] = _NOTICE.validate_json(path.read_bytes())
    return found

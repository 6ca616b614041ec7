"""Lockdown waits for no other work: it takes neither the site's lock nor SQLite's turn to write.

It is first left as a notice in the hub's home, which the worker obeys at once. The notice goes
when the database has it too. During an upgrade's trial it stays, since that database may be undone.
"""

import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from django.db import transaction
from pydantic import BaseModel, ValidationError

from facelatch.home import HomeError, drafting
from facelatch_hub.assignments.assignments import wake
from facelatch_hub.boot import BUSY_WAIT_S, current
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import SYSTEM, Actor
from facelatch_hub.doors import doors
from facelatch_hub.errors import HubError
from facelatch_hub.home import ON_TRIAL
from facelatch_hub.models import AuditEntry, Door, Role, SiteLockdown

ABANDONED_S = BUSY_WAIT_S + 10


class Notice(BaseModel):
    v: Literal[1] = 1
    actor: str
    doors: list[str] | None  # None is the whole site

    def covers(self, door_name: str) -> bool:
        return self.doors is None or door_name in self.doors


def set_lockdown(actor: Actor, names: Collection[str] | None, active: bool) -> list[Door]:
    """Returns the doors concerned. No names means the whole site, and doors added to it later."""
    actor.require(Role.OPERATOR)
    doors.chosen(names)
    notice = Notice(actor=actor.name, doors=None if names is None else list(names))
    if not active:
        if current().home.on_trial:
            raise HubError(ON_TRIAL)
        adopt_notices(0)  # or one that was left behind would set it again
        return _store(notice, active=False)
    with _posted(notice):
        return _store(notice, active=True)


def learn_from_door(door: Door, active: bool) -> None:
    """After a restore. The door's word counts, unless an order has been given or replayed since."""
    if Door.objects.filter(pk=door.pk, lockdown_known=False).update(lockdown_known=True) and active:
        repeat(door)


def repeat(door: Door) -> None:
    """One that a restore has lost."""
    _store(Notice(actor=SYSTEM.name, doors=[door.name]), active=True)


def notices() -> dict[Path, Notice]:
    """Read these before the doors, or one that is stored in between would be missed."""
    found = {}
    for path in current().home.folder.glob("lockdown-*.json"):
        with suppress(OSError, ValidationError):
            found[path] = Notice.model_validate_json(path.read_bytes())
    return found


def adopt_notices(older_than_s: float = ABANDONED_S) -> None:
    """Store those whose commands died or gave up."""
    if current().home.on_trial:
        return
    for path, notice in notices().items():
        with suppress(FileNotFoundError):
            if abs(time.time() - path.stat().st_mtime) >= older_than_s:
                _store(notice, active=True)
                path.unlink()


@contextmanager
def _posted(notice: Notice) -> Iterator[None]:
    """If the block fails the notice stays, and so does the lockdown."""
    path = current().home.folder / f"lockdown-{secrets.token_hex(8)}.json"
    with suppress(OSError, HomeError), drafting(path) as draft:  # the database may be elsewhere
        draft.write_text(notice.model_dump_json(), "utf-8")
    yield
    if not current().home.on_trial:
        path.unlink(missing_ok=True)


def _store(notice: Notice, *, active: bool) -> list[Door]:
    with transaction.atomic():
        site = SiteLockdown.objects.select_for_update().get()
        chosen = Door.objects.order_by("name")
        if notice.doors is not None:
            chosen = chosen.filter(name__in=notice.doors)
        changed = list(chosen.exclude(lockdown=active))
        action = "lockdown" if active else "lockdown_lifted"
        AuditEntry.objects.bulk_create(
            AuditEntry(actor=notice.actor, action=action, door=door) for door in changed
        )
        wake(Door.objects.filter(pk__in=[door.pk for door in changed]), lockdown=active)
        chosen.filter(lockdown_known=False).update(lockdown_known=True)
        ordered = list(chosen)
        restrictions.note_all(("door", door.name, {"lockdown": active}) for door in ordered)
        if notice.doors is None:
            site.active = active
            site.save()
            restrictions.note("site", "", lockdown=active)
        elif not active:
            doors.end_site_lockdown_if_lifted()
        return ordered

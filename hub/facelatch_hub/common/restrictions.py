"""The log of restrictions, which a restore replays and never replaces.

An entry gives the new state of those keys of one subject that bear on access. It is a row, written
with its change, and then a line of a file in the home, which outlives the database. It holds ids
and keyed hashes, and no name. `backups.replay` says what each kind means.
"""

import logging
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.crypto import salted_hmac
from pydantic import AwareDatetime, BaseModel, ValidationError

from facelatch_hub.boot import current
from facelatch_hub.models import Restriction

log = logging.getLogger(__name__)

Kind = Literal["person", "group", "door", "board", "area", "account", "mail", "site"]
State = dict[str, Any]
Entry = tuple[Kind, str, State]

_TAIL_BYTES = 100_000
_replaying = ContextVar("replaying", default=False)


class _Line(BaseModel):
    v: Literal[1] = 1
    hub: str  # a restore may put another hub into the same home
    id: str
    time: AwareDatetime
    kind: str
    subject: str
    state: State
    inferred: bool = False


def keyed_hash(text: str | None) -> str:
    """Without the hub's key it tells nothing. Stored, so the salt must stay."""
    return salted_hmac("erased person", text, algorithm="sha256").hexdigest() if text else ""


def note(kind: Kind, subject: object, **state: Any) -> None:
    """Within the change's own transaction."""
    note_all([(kind, str(subject), state)])


def note_mail(what: str, before: Iterable[str], after: Iterable[str]) -> None:
    """When the addresses that get `what` have changed."""
    old, new = ({keyed_hash(address.lower()) for address in some} for some in (before, after))
    note_all(("mail", address, {what: address in new}) for address in old ^ new)


def note_all(entries: Iterable[Entry], *, inferred_at: datetime | None = None) -> None:
    if is_replaying() or not (entries := [each for each in entries if each[2]]):
        return
    time = inferred_at or timezone.now()
    if (last := Restriction.objects.aggregate(last=Max("time"))["last"]) and last >= time:
        time = last + timedelta(microseconds=1)  # their order counts, and a clock may go back
    rows = [
        Restriction(secrets.token_hex(8), time, kind, subject, state, bool(inferred_at))
        for kind, subject, state in entries
    ]
    Restriction.objects.bulk_create(rows, batch_size=500)
    transaction.on_commit(partial(append, rows))


@contextmanager
def replaying() -> Iterator[None]:
    """What is replayed is in the log already."""
    token = _replaying.set(True)
    try:
        yield
    finally:
        _replaying.reset(token)


def is_replaying() -> bool:
    return _replaying.get()


def latest(rows: Iterable[Restriction]) -> dict[str, dict[str, State]]:
    """The last word on each key, by kind and subject."""
    found: dict[str, dict[str, State]] = {}
    for row in sorted(rows, key=lambda row: row.time):
        found.setdefault(row.kind, {}).setdefault(row.subject, {}).update(row.state)
    return found


def on_people(ids: Iterable[object]) -> dict[str, State]:
    """The last word on each key of theirs that has changed since the restored backup was made."""
    rows = list(Restriction.objects.filter(kind="person", subject__in=list(map(str, ids))))
    changed = {(row.subject, key) for row in rows if row.replayed for key in row.state}
    return {
        subject: {key: value for key, value in state.items() if (subject, key) in changed}
        for subject, state in latest(rows).get("person", {}).items()
    }


def append(rows: Iterable[Restriction]) -> None:
    """A full disk must not fail a removal. The rows are copied again when the hub is opened."""
    text = "".join(f"\n{_Line(**vars(row), hub=_hub()).model_dump_json()}" for row in rows)
    try:
        with open(current().home.restrictions, "ab", 0, opener=_private) as file:
            file.write(text.encode())  # in one write, since other processes append too
            os.fsync(file.fileno())
    except OSError as error:
        log.error("the log of restrictions cannot be written: %s", error)


def in_file() -> tuple[list[Restriction], int]:
    """This hub's entries, and how many lines cannot be read."""
    rows, damaged = {}, 0
    with suppress(FileNotFoundError), current().home.restrictions.open("rb") as file:
        for text in filter(bytes.strip, file):
            try:
                line = _Line.model_validate_json(text)
            except ValidationError:
                damaged += 1
                continue
            if line.hub == _hub():
                rows[line.id] = Restriction(**line.model_dump(exclude={"v", "hub"}))
    return list(rows.values()), damaged


def file_is_current() -> bool:
    """Whether it ends where the table does. This is quick, however long they are."""
    newest = Restriction.objects.aggregate(last=Max("time"))["last"]
    with suppress(OSError, ValidationError), current().home.restrictions.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        last = _Line.model_validate_json(file.read().rpartition(b"\n")[2])
        return Restriction.objects.filter(pk=last.id, time=newest).exists()
    return False


def _hub() -> str:
    return current().keys.fingerprint[:16]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)

"""Who is acting, whether they may, and the record of it."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection, transaction

from facelatch_hub.errors import Forbidden
from facelatch_hub.models import Account, AuditEntry, Door, Role, Site

Changes = dict[str, list[Any]]
"""The old and the new value of each key that changed, as JSON."""

Item = TypeVar("Item")

GIVE_WAY_S = 0.11  # SQLite's writers do not queue: one that waits tries again every 0.1 s

_INCLUDED = {
    Role.VIEWER: {Role.VIEWER},
    Role.AUDITOR: {Role.VIEWER, Role.AUDITOR},
    Role.OPERATOR: {Role.VIEWER, Role.OPERATOR},
    Role.ADMINISTRATOR: set(Role),
}


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Changes:
    """A key that one side lacks counts as None there."""
    pairs = {key: [before.get(key), after.get(key)] for key in {**before, **after}}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role

    @classmethod
    def of(cls, account: Account) -> "Actor":
        if not account.is_active:
            raise Forbidden(f"the account {account.username} is disabled")
        return cls(account.username, Role(account.role))

    def may(self, role: Role) -> bool:
        return role in _INCLUDED[self.role]

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden(f"this needs the role {role.value}, and yours is {self.role.value}")

    def record(
        self,
        action: str,
        detail: str = "",
        *,
        door: Door | None = None,
        person: UUID | None = None,
        changes: Changes | None = None,
    ) -> None:
        """A person's name, number or card may stand in `changes` alone, with `person` given."""
        AuditEntry.objects.create(
            actor=self.name,
            action=action,
            detail=detail,
            door=door,
            person_id=person,
            changes=changes or {},
        )


# Accounts' names hold no colon, so none can pose as this, a token or a shell.
SYSTEM = Actor("hub:itself", Role.ADMINISTRATOR)


@contextmanager
def changing(actor: Actor, role: Role) -> Iterator[Site]:
    """One change at a time, across all processes, and whole or not at all.

    A disabling may be waiting behind it, so prepare outside, and do large work `in_steps`.
    """
    actor.require(role)
    with transaction.atomic():
        take_turn(b"facelatc")  # at the row's lock, an import's next step could push in ahead
        yield Site.objects.select_for_update().get()


def take_turn(queue: bytes) -> None:
    """Until the transaction ends. The name has up to 8 bytes. SQLite has only one writer anyway."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [int.from_bytes(queue, "big")])


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    everything = list(items)
    return (everything[start : start + size] for start in range(0, len(everything), size))


def in_steps(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Batches, each for a change of its own. Whoever waits for the lock goes in between."""
    for number, some in enumerate(batches(items, size)):
        if number:
            give_way()
        yield some


def give_way() -> None:
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(GIVE_WAY_S)

"""Who is acting, whether they may, and the record of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from facelatch_hub.errors import Forbidden
from facelatch_hub.models import Account, AuditEntry, Door, Role, Site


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
        return Role.values.index(self.role) >= Role.values.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden(f"this needs the role {role.value}, and yours is {self.role.value}")

    def record(
        self, action: str, detail: str = "", *, door: Door | None = None, person: UUID | None = None
    ) -> None:
        """`detail` must hold no name, card or other detail of a person."""
        AuditEntry.objects.create(
            actor=self.name, action=action, detail=detail, door=door, person_id=person
        )


# Accounts' names hold no colon, so none can pose as this, a token or a shell.
SYSTEM = Actor("hub:itself", Role.ADMINISTRATOR)


@contextmanager
def changing(actor: Actor, role: Role) -> Iterator[Site]:
    """One change at a time, across all processes, and whole or not at all."""
    actor.require(role)
    with transaction.atomic():
        yield Site.objects.select_for_update().get()

"""What a restore must not undo, read from the database that it replaces."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.db import DatabaseError

from facelatch_hub.backups import erasures
from facelatch_hub.doors import doors
from facelatch_hub.models import Account, AuditEntry, Board, Door, Listener, Site, Token


@dataclass(frozen=True)
class _LogIns:
    """The tokens, listeners and accounts that worked at one hub, as of its last audit entry."""

    hub: str | None
    time: datetime | None
    tokens: set[str]
    listeners: set[str]
    accounts: set[str]

    @classmethod
    def read(cls) -> "_LogIns":
        return cls(
            Site.objects.values_list("key_fingerprint", flat=True).first(),
            AuditEntry.objects.order_by("pk").values_list("time", flat=True).last(),
            set(Token.objects.values_list("sha256", flat=True)),
            set(Listener.objects.values_list("pk", flat=True)),
            set(Account.objects.filter(is_active=True).values_list("username", flat=True)),
        )

    def end_the_rest(self) -> None:
        """In the restored database, if these are the later word on the same hub."""
        restored = _LogIns.read()
        if self.hub == restored.hub and self.time and restored.time and self.time >= restored.time:
            Token.objects.exclude(sha256__in=self.tokens).delete()
            Listener.objects.exclude(pk__in=self.listeners).delete()
            Account.objects.exclude(username__in=self.accounts).update(is_active=False)


@dataclass
class Revocations:
    erased: erasures.Remembered = field(default_factory=erasures.Remembered)
    boards: list[str] = field(default_factory=list)
    log_ins: _LogIns | None = None

    @classmethod
    def read(cls) -> "Revocations":
        """As much as can be read: the database may be damaged, empty or of an older version."""
        found = cls()
        with suppress(DatabaseError):
            found.boards = list(Board.objects.exclude(retired=None).values_list("pk", flat=True))
        with suppress(DatabaseError):
            erasures.remember(found.erased)
        with suppress(DatabaseError):
            found.log_ins = _LogIns.read()
        return found

    def repeat(self) -> None:
        """In the restored database."""
        for door in Door.objects.filter(board__in=self.boards):
            doors.retire(door)
        erasures.carry_over(self.erased)
        if self.log_ins:
            self.log_ins.end_the_rest()

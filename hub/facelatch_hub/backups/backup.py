"""Backup and restore. A backup made on SQLite restores on PostgreSQL, and the other way."""

import base64
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import DatabaseError, connection, models, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from facelatch.config import read_text
from facelatch.messages.sync import FIRST_ID
from facelatch_hub import archive
from facelatch_hub.archive import Archive
from facelatch_hub.backups import database, replay
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.errors import HubError
from facelatch_hub.models import (
    Alert,
    Board,
    Command,
    Delivery,
    Discrepancy,
    Door,
    EnrolmentSession,
    Event,
    Look,
    MemberLink,
    MemberMail,
    Restriction,
    Role,
    SelfEnrolment,
    Site,
)
from facelatch_hub.models.doors import new_id

ROWS_AT_ONCE, LARGE_ROWS_AT_ONCE = 2000, 20
_UNKEPT_APPS = ("auth", "axes", "contenttypes", "sessions")


def create(actor: Actor, path: Path, passphrase: str) -> None:
    """The hub may be running."""
    actor.require(Role.ADMINISTRATOR)
    hub = current()
    with archive.writing(path, passphrase) as backup, _snapshot():
        backup.put("keys", hub.keys.model_dump_json())
        backup.put("config", read_text(hub.home.config))
        backup.put("migrations", json.dumps(MigrationLoader(connection).graph.leaf_nodes()))
        for model in _kept(apps):
            if model is not Look:  # a backup would outlast its expiry
                _dump(model, backup)
    actor.record("backup_made")


def restore(actor: Actor, backup: Archive, *, as_it_was: bool) -> replay.Outcome:
    """Every door is then under review. SQLite's file must be new: its tables cannot be changed
    in one transaction, as PostgreSQL's are here."""
    actor.require(Role.ADMINISTRATOR)
    loader = MigrationLoader(connection)
    steps = [(app, step) for app, step in json.loads(backup.text("migrations"))]
    if any(step not in loader.graph.nodes for step in steps):
        raise HubError("the backup is from a newer facelatch-hub: upgrade")
    sqlite, quote = connection.vendor == "sqlite", connection.ops.quote_name
    with nullcontext() if sqlite else transaction.atomic():
        _execute(f"DROP TABLE {quote(table)} CASCADE" for table in _our_tables())
        database.migrate(steps)
        connection.check_constraints()  # which also has PostgreSQL put off the next checks again
        tables = _kept(loader.project_state(steps).apps)
        with transaction.atomic():
            _execute(f"DELETE FROM {quote(model._meta.db_table)}" for model in tables)
            for model in tables:
                _load(model, backup)
            _execute(connection.ops.sequence_reset_sql(no_style(), tables))
        connection.check_constraints()  # a table with checks still to come cannot be altered
        database.migrate()
        database.assign_if_upgraded()
        with transaction.atomic():
            Door.objects.update(lockdown_known=False)
            Restriction.objects.update(replayed=False)
            outcome = replay.catch_up(apply=not as_it_was)
            _hold_everything()
            _skip_used_ids(Alert)
            _skip_used_ids(Event)
            actor.record("backup_restored", "as it was" if as_it_was else "")
    return outcome


def save_restrictions() -> None:
    """From the database that is about to be replaced, if it is this hub's and can be read."""
    with suppress(DatabaseError, HubError):
        if Site.objects.filter(key_fingerprint=current().keys.fingerprint).exists():
            database.migrate()
            replay.catch_up()


def _skip_used_ids(model: type[models.Model]) -> None:
    """Other systems remember these ids. They now follow the clock, which no restore puts back."""
    highest = model._default_manager.aggregate(last=models.Max("pk"))["last"] or 0
    table, last = model._meta.db_table, max(highest, time.time_ns() // 1000)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])


def _our_tables() -> list[str]:
    ours = tuple(f"{app}_" for app in ("hub", "django", "otp_totp", *_UNKEPT_APPS))
    return [table for table in connection.introspection.table_names() if table.startswith(ours)]


def _execute(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def _hold_everything() -> None:
    Site.objects.update(epoch=new_id(), restored=True, worker_seen=None)
    Board.objects.filter(retired=None).update(
        review=Board.Review.RESTORED,
        audit_after=FIRST_ID,
        audited=None,
        in_step_revision=None,
        connected=False,
        run="",  # or reports that were sent since the backup could be replayed
        challenge=new_id(),
    )
    Command.objects.filter(state=Command.State.WAITING).update(state=Command.State.EXPIRED)
    # A link, a code or an invitation may have been used or called off since.
    for transient in (Discrepancy, Delivery, EnrolmentSession, MemberLink, MemberMail):
        transient.objects.all().delete()
    SelfEnrolment.objects.update(code=None)
    SelfEnrolment.objects.filter(state__in=SelfEnrolment.UNANSWERED).update(expires=timezone.now())


def _kept(registry: Any) -> list[type[models.Model]]:
    every = registry.get_models(include_auto_created=True)
    return [
        model
        for model in every
        if model._meta.app_label not in _UNKEPT_APPS and not model._meta.proxy
    ]


@contextmanager
def _snapshot() -> Iterator[None]:
    """Django's own transaction would keep SQLite's writers waiting."""
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _dump(model: type[models.Model], backup: Archive) -> None:
    fields = model._meta.fields
    names = [column.attname for column in fields]
    large = any(isinstance(column, models.BinaryField) for column in fields)
    size = LARGE_ROWS_AT_ONCE if large else ROWS_AT_ONCE
    rest = ordered = model._default_manager.order_by("pk").values_list(*names)
    while rows := list(rest[:size]):
        backup.put(model._meta.db_table, json.dumps([names, rows], default=_text))
        rest = ordered.filter(pk__gt=rows[-1][names.index(model._meta.pk.attname)])


def _text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _load(model: type[models.Model], backup: Archive) -> None:
    read = {column.attname: column.to_python for column in model._meta.fields}
    for part in backup.parts(model._meta.db_table):
        names, rows = json.loads(part)
        model._default_manager.bulk_create(
            model(**{name: read[name](value) for name, value in zip(names, row, strict=True)})
            for row in rows
        )

"""Backup and restore. A backup made on SQLite restores on PostgreSQL, and the other way."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.loader import MigrationLoader

from facelatch.config import read_text
from facelatch_hub import archive
from facelatch_hub.archive import Archive
from facelatch_hub.boot import current
from facelatch_hub.errors import HubError
from facelatch_hub.models import Board, Command, Delivery, Discrepancy, Role, Site, Sitting
from facelatch_hub.models.doors import new_id
from facelatch_hub.services import database
from facelatch_hub.services.acting import Actor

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
            _dump(model, backup)
    actor.record("backup_made")


def restore(actor: Actor, backup: Archive) -> None:
    """In place of all that the database holds. Every door is then under review."""
    actor.require(Role.ADMINISTRATOR)
    loader = MigrationLoader(connection)
    steps = [(app, step) for app, step in json.loads(backup.text("migrations"))]
    if any(step not in loader.graph.nodes for step in steps):
        raise HubError("the backup is from a newer facelatch-hub: upgrade")
    database.migrate(steps)
    tables = _kept(loader.project_state(steps).apps)
    with transaction.atomic(), connection.cursor() as cursor:
        for table in connection.introspection.django_table_names(only_existing=True):
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
        for model in tables:
            _load(model, backup)
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)
        # In the same transaction, or a crash here would leave a hub that sends the old state.
        _hold_everything({model._meta.db_table: model for model in tables})
    database.migrate()
    actor.record("backup_restored")


def _hold_everything(tables: dict[str, type[models.Model]]) -> None:
    def rows(model: type[models.Model]) -> models.QuerySet[Any]:
        return tables[model._meta.db_table]._default_manager.all()

    rows(Site).update(epoch=new_id(), restored=True, worker_seen=None)
    rows(Board).filter(retired=None).update(
        review=Board.Review.RESTORED,
        review_version=rows(Site).get().version,
        audit_after=None,
        audited=None,
        in_step_version=None,
        connected=False,
        unanswered=False,
        listening=False,
    )
    rows(Command).filter(state=Command.State.WAITING).update(state=Command.State.EXPIRED)
    for transient in (Discrepancy, Delivery, Sitting):
        rows(transient).delete()


def _kept(registry: Any) -> list[type[models.Model]]:
    every = registry.get_models(include_auto_created=True)
    return [model for model in every if model._meta.app_label not in _UNKEPT_APPS]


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
    names = [field.attname for field in fields]
    large = any(isinstance(field, models.BinaryField) for field in fields)
    size = LARGE_ROWS_AT_ONCE if large else ROWS_AT_ONCE
    rest = ordered = model._default_manager.order_by("pk").values_list(*names)
    while rows := list(rest[:size]):
        backup.put(model._meta.db_table, json.dumps([names, rows], default=_text))
        rest = ordered.filter(pk__gt=rows[-1][names.index(model._meta.pk.attname)])


def _text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _load(model: type[models.Model], backup: Archive) -> None:
    read = {field.attname: field.to_python for field in model._meta.fields}
    for part in backup.parts(model._meta.db_table):
        names, rows = json.loads(part)
        model._default_manager.bulk_create(
            model(**{name: read[name](value) for name, value in zip(names, row, strict=True)})
            for row in rows
        )

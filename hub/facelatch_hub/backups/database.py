"""Making the database ready for this version of the hub."""

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from facelatch_hub.assignments import assignments
from facelatch_hub.backups import replay
from facelatch_hub.boot import current
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import SYSTEM, changing
from facelatch_hub.errors import HubError
from facelatch_hub.models import Door, Group, Role, Site

FIRST_GROUP = "All doors"


def prepare() -> None:
    """Bring the tables up to date, and see that they belong to this home's key."""
    hub = current()
    if connection.vendor == "sqlite" and not hub.home.database.exists():
        raise HubError(f"{hub.home.database} is missing: put it back, or restore a backup")
    migrate()
    site = Site.objects.first()
    if site is None:
        raise HubError("the database is empty: restore a backup, or name the right one in hub.toml")
    if site.key_fingerprint != hub.keys.fingerprint:
        raise HubError(f"{hub.home.key_file(hub.config)} is the key of another hub's database")
    assign_if_upgraded()
    if not restrictions.file_is_current():  # as when the database has been put back by hand
        replay.catch_up()


def assign_if_upgraded() -> None:
    if Site.objects.get().assigned_by != assignments.SOFTWARE:
        with changing(SYSTEM, Role.ADMINISTRATOR) as site:
            assignments.assign_everyone(site)
            assignments.wake(Door.objects.all(), version=site.version)
            site.assigned_by = assignments.SOFTWARE
            site.save(update_fields=["assigned_by"])


def holds_a_hub() -> bool:
    return Site._meta.db_table in connection.introspection.table_names() and Site.objects.exists()


def found() -> None:
    if holds_a_hub():
        raise HubError("that database already holds a hub")
    migrate()
    Site.objects.create(
        key_fingerprint=current().keys.fingerprint, assigned_by=assignments.SOFTWARE
    )
    Group.objects.create(name=FIRST_GROUP, all_doors=True)
    replay.catch_up()


def migrate(targets: list[tuple[str, str]] | None = None) -> None:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if any(step not in graph.nodes for step in executor.loader.applied_migrations):
        raise HubError("the database is from a newer facelatch-hub: upgrade")
    if executor.migration_plan(targets or graph.leaf_nodes()):
        with FileLock(current().home.folder / "migration.lock", mode=0o600):
            MigrationExecutor(connection).migrate(targets or graph.leaf_nodes())

"""Making a hub's home: a new one, or one from a backup. Both leave Django pointed at it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomlkit

from facelatch.config import read_text
from facelatch_hub import archive, boot
from facelatch_hub.config import parse_config
from facelatch_hub.errors import HubError
from facelatch_hub.home import HubHome, write_file
from facelatch_hub.keys import HubKeys

if TYPE_CHECKING:
    from facelatch_hub.backups.replay import Outcome


def found(home: HubHome, config: Mapping[str, Any]) -> boot.Hub:
    """`config` is the content of `hub.toml`. That file comes last, and marks the home as whole."""
    text = tomlkit.dumps({"v": 1, **config})
    hub = boot.Hub(home, parse_config(text, home.config), HubKeys.new())
    key_file = home.key_file(hub.config)
    if any(path.exists() for path in (home.config, home.database, key_file)):
        raise HubError(f"there is already a hub in {home.folder}")
    _make_private(home)
    boot.boot(hub)
    from facelatch_hub.backups import database
    from facelatch_hub.doors import broker_files

    write_file(key_file, hub.keys.model_dump_json())
    try:
        database.found()
    except BaseException:
        for made in (key_file, *home.database_files):
            made.unlink(missing_ok=True)
        raise
    write_file(home.config, text)
    broker_files.refresh()
    return hub


def restore(
    home: HubHome,
    file: Path,
    passphrase: str,
    by: str,
    *,
    replace: bool,
    database_url: str | None,
    as_it_was: bool = False,
) -> "Outcome":
    """A home that has a `hub.toml` keeps it. `database_url` may be `sqlite`."""
    home.finish_restore()
    with archive.reading(file, passphrase) as saved:
        text = read_text(home.config) if home.config.exists() else saved.text("config")
        parse_config(text, home.config)
        if database_url:
            edited = tomlkit.parse(text)
            edited["database"] = {} if database_url == "sqlite" else {"url": database_url}
            text = edited.as_string()
        keys = HubKeys.model_validate_json(saved.text("keys"))
        hub = boot.Hub(home, parse_config(text, home.config), keys)
        _make_private(home)
        boot.boot(hub)
        from facelatch_hub.backups import backup, database
        from facelatch_hub.common.authorisation import Actor
        from facelatch_hub.doors import broker_files
        from facelatch_hub.models import Role

        taken = home.database.exists() or home.key_file(hub.config).exists()
        if not replace and (taken or (hub.config.database.url and database.holds_a_hub())):
            raise HubError("this would replace a hub, and all that it has learned: give --replace")
        with home.in_use(alone=True), home.restoring(text, keys.model_dump_json()) as new:
            if hub.config.database.url or home.database.exists():
                backup.save_restrictions()
            with _sqlite_at(new.database):
                outcome = backup.restore(Actor(by, Role.ADMINISTRATOR), saved, as_it_was=as_it_was)
        broker_files.refresh()
    return outcome


def _make_private(home: HubHome) -> None:
    home.folder.mkdir(parents=True, exist_ok=True)
    home.folder.chmod(0o700)


@contextmanager
def _sqlite_at(path: Path) -> Iterator[None]:
    """Closing it folds its log into the file, so that the file alone is whole."""
    from django.db import connection

    name = connection.settings_dict["NAME"]
    connection.close()
    if connection.vendor == "sqlite":
        connection.settings_dict["NAME"] = path
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict["NAME"] = name

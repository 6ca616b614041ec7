"""Making a hub's home: a new one, or one from a backup. Both leave Django pointed at it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from facelatch.config import read_text
from facelatch_hub import archive, boot
from facelatch_hub.config import parse_config
from facelatch_hub.errors import HubError
from facelatch_hub.home import HubHome, write_file
from facelatch_hub.keys import HubKeys


def found(home: HubHome, config: Mapping[str, Any]) -> boot.Hub:
    """`config` is the content of `hub.toml`. That file comes last, and marks the home as whole."""
    text = tomlkit.dumps({"v": 1, **config})
    hub = boot.Hub(home, parse_config(text, home.config), HubKeys.new())
    key_file = home.key_file(hub.config)
    if any(path.exists() for path in (home.config, home.database, key_file)):
        raise HubError(f"there is already a hub in {home.folder}")
    _make_private(home)
    boot.boot(hub)
    from facelatch_hub.services import broker_files, database

    write_file(key_file, hub.keys.model_dump_json())
    try:
        database.found()
    except BaseException:
        for made in (key_file, *_sqlite_files(home)):
            made.unlink(missing_ok=True)
        raise
    write_file(home.config, text)
    broker_files.refresh()
    return hub


def restore(
    home: HubHome, file: Path, passphrase: str, by: str, *, replace: bool, database_url: str | None
) -> None:
    """A home that has a `hub.toml` keeps it. `database_url` may be `sqlite`."""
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
        from facelatch_hub.models import Role
        from facelatch_hub.services import backup, broker_files, database
        from facelatch_hub.services.acting import Actor

        taken = home.database.exists() or home.key_file(hub.config).exists()
        if not replace and (taken or (hub.config.database.url and database.holds_a_hub())):
            raise HubError("this would replace a hub, and all that it has learned: give --replace")
        with home.in_use(alone=True), _sqlite_set_aside(hub):
            backup.restore(Actor(by, Role.ADMINISTRATOR), saved)
            write_file(home.key_file(hub.config), keys.model_dump_json())
            write_file(home.config, text)
        broker_files.refresh()


def _make_private(home: HubHome) -> None:
    home.folder.mkdir(parents=True, exist_ok=True)
    home.folder.chmod(0o700)


def _sqlite_files(home: HubHome) -> list[Path]:
    return [Path(f"{home.database}{suffix}") for suffix in ("", "-wal", "-shm")]


@contextmanager
def _sqlite_set_aside(hub: boot.Hub) -> Iterator[None]:
    """The old file may be too damaged to open. It comes back if the restore fails."""
    from django.db import connection

    files = [] if hub.config.database.url else _sqlite_files(hub.home)
    aside = {path: path.replace(f"{path}.replaced") for path in files if path.exists()}
    try:
        yield
    except BaseException:
        connection.close()
        for path in files:
            path.unlink(missing_ok=True)
        for path, old in aside.items():
            old.replace(path)
        raise
    for path in files:
        Path(f"{path}.replaced").unlink(missing_ok=True)

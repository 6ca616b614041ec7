"""A folder of dated backups, of which only the newest are kept."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

from facelatch_hub.backups import backup
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.errors import HubError
from facelatch_hub.home import SERVICE_HOME

NIGHTLY_FOLDER = Path("/var/backups/facelatch-hub")
OVERDUE = timedelta(days=2)
_NAMES = f"hub-{'[0-9]' * 8}T{'[0-9]' * 6}Z.backup"


def kept_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(_NAMES))


def overdue() -> str | None:
    """What is wrong, if this is the installed hub and its nightly backups have stopped."""
    kept = kept_in(NIGHTLY_FOLDER) if current().home.folder == SERVICE_HOME else []
    if not kept:
        return None
    made = datetime.fromtimestamp(max(path.stat().st_mtime for path in kept), timezone.utc)
    late = datetime.now(timezone.utc) - made > OVERDUE
    return f"the last one was made on {made:%F}" if late else None


def add(actor: Actor, folder: Path, passphrase: str, keep: int) -> Path:
    """No old one goes until the new one is whole. It stays even if the clock has gone back."""
    if not folder.is_dir():
        raise HubError(f"{folder} is no folder: with --keep, name one that exists")
    for draft in folder.glob(f".{_NAMES}.*"):  # of a backup that was killed
        draft.unlink()
    path = folder / f"hub-{datetime.now(timezone.utc):%Y%m%dT%H%M%S}Z.backup"
    backup.create(actor, path, passphrase)
    for old in [each for each in kept_in(folder) if each != path][::-1][keep - 1 :]:
        old.unlink()
    return path

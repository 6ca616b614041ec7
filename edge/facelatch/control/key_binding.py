"""Moving a home's keys to another binding, and starting afresh where they are another board's."""

import secrets
import tempfile
from pathlib import Path

from facelatch.config import Config
from facelatch.door.osdp.key import EXIT_KEY_FILE, KEY_FILE
from facelatch.home import Home, HomeError, KeyFile
from facelatch.key_wrap import Binding, OtherBoard, binding_of
from facelatch.storage import rekey

HOME_WAIT_S = 30


def is_bound(home: Home, config: Config, binding: Binding) -> bool:
    """Whether `bind` would have nothing to do."""
    if home.key_elsewhere:
        return True
    if not home.key_file.exists() or home.keys().earlier:
        return False
    files = _key_files(home, config)
    return all(binding_of(file.read_text("utf-8")) == binding for file in files)


def bind(home: Home, config: Config, binding: Binding) -> None:
    """The door can start from wherever this is interrupted, and a second run finishes it.

    The stores get a new key, since flash memory may keep the old key's file after it is replaced.
    """
    with home.locked(HOME_WAIT_S):
        _rekey_stores(home)
        if home.binding != binding:
            keys = KeyFile(key=secrets.token_hex(32), earlier=home.key())
            home.write_secret(home.key_file, keys.model_dump_json(), binding)
            _rekey_stores(home)
        for file in _key_files(home, config):
            home.write_secret(file, home.read_secret(file))


def set_aside(home: Home, config: Config) -> Path:
    """Move all that only another board can read into a folder. Config and lockdown stay."""
    with home.locked(HOME_WAIT_S):
        try:
            home.keys()
        except OtherBoard:
            pass
        else:
            raise HomeError("this door's keys open on this board, so there is nothing to reset")
        aside = Path(tempfile.mkdtemp(prefix="other-board-", dir=home.folder))
        home.hand_over(aside)
        stores = [file for store in home.stores for file in home.folder.glob(f"{store.name}*")]
        for file in (*stores, *_key_files(home, config)):
            file.rename(aside / file.name)
    return aside


def _rekey_stores(home: Home) -> None:
    keys = home.keys()
    if keys.earlier:
        for store in filter(Path.exists, home.stores):
            rekey(home, store)
        home.write_secret(home.key_file, KeyFile(key=keys.key).model_dump_json())


def _key_files(home: Home, config: Config) -> list[Path]:
    """The storage key comes last. Files outside the home are not ours to change."""
    mqtt = config.mqtt
    logins = (mqtt.cert_file, mqtt.key_file, mqtt.password_file) if mqtt else ()
    files = (*logins, home.folder / KEY_FILE, home.folder / EXIT_KEY_FILE, home.key_file)
    own = (file for file in files if file and file.parent == home.folder)
    return [file for file in dict.fromkeys(own) if file.exists() and not file.is_symlink()]

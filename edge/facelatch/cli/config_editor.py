"""Changing keys of `config.toml`, with its comments and all its other keys kept."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from facelatch.config import Config, parse_config, read_text
from facelatch.home import Home

_READER_KEYS = {"osdp": (["address"], "exit_address"), "wiegand": (["d0", "d1"], "exit_d0")}


class ConfigEditor:
    """Keys are dotted, such as `inputs.fire.line`. It writes nothing itself."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._document: Any = tomlkit.parse(
            read_text(home.config) if home.config.exists() else "v = 1\n"
        )

    @property
    def text(self) -> str:
        return tomlkit.dumps(self._document)

    def checked(self) -> Config:
        return parse_config(self.text, self._home)

    def get(self, key: str) -> Any:
        value = self._document.unwrap()
        for part in key.split("."):
            value = value.get(part) if value else None
        return value

    def set(self, key: str, value: Any) -> None:
        """None removes the key."""
        if value == self.get(key):
            return
        *sections, last = key.split(".")
        table = self._document
        for depth, section in enumerate(sections):
            if section not in table:
                table[section] = tomlkit.inline_table() if depth else tomlkit.table()
            table = table[section]
        if value is None:
            del table[last]
        elif sections and isinstance(value, dict):
            for inner, each in value.items():
                self.set(f"{key}.{inner}", each)
        else:
            table[last] = value

    def update(self, keys: Mapping[str, Any]) -> None:
        for key, value in keys.items():
            self.set(key, value)

    def drop_entry_reader(self, section: str) -> None:
        """Of `osdp` or `wiegand`. An exit reader there stays."""
        keys, exit_key = _READER_KEYS[section]
        has_exit = self.get(f"{section}.{exit_key}") is not None
        self.update(dict.fromkeys([f"{section}.{key}" for key in keys] if has_exit else [section]))

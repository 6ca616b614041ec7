"""What of a door's config its hub keeps, so that a replacement board can be set up the same."""

import json
from typing import Any

from facelatch.config import Config, ConfigError, HubSettings
from facelatch.messages.upkeep import MAX_SETUP_CHARS

_WIRING = ("lock", "inputs", "signals", "osdp", "wiegand")
_SECTIONS = (*_WIRING, "cards", "door", "camera", "rules", "clock", "journal", "hub")
# These belong to one board or one camera, or come back as the hub's policy.
_LEFT_OUT = {
    "door": {"id"},
    "camera": {"serial", "source", "make"},
    "osdp": {"pairing"},
    "rules": {"hold_open", "holidays"},
}


def is_wiring(key: str) -> bool:
    """With the rules that need a reader."""
    return key.split(".")[0] in _WIRING or key in ("rules.mode", "rules.require_pin")


def describe(config: Config) -> str:
    """JSON, with the config's own sections and keys. It holds no secret and no path in the home."""
    whole = config.model_dump(mode="json", include=set(_SECTIONS), exclude_unset=True)
    text = json.dumps(_portable(whole, wired=not config.bench), separators=(",", ":"))
    return text if len(text) <= MAX_SETUP_CHARS else ""


def read(text: str) -> tuple[dict[str, Any], list[str]]:
    """The keys to restore, and those of `[hub]` that are not: a hub never lifts its own limits."""
    try:
        sections = _portable(json.loads(text or "{}"), wired=True)
        limits = Config.model_validate(sections).hub
    except (ValueError, AttributeError, RecursionError):
        raise ConfigError(
            "the earlier board's setup in that file cannot be read: give --wiring"
        ) from None
    usual = dict(HubSettings()) | {"max_stranger_chance": Config().max_stranger_chance}
    looser = [f"hub.{key}" for key, value in limits if value and value > usual[key]]
    keys = {f"{name}.{key}": value for name in sections for key, value in sections[name].items()}
    return {key: value for key, value in keys.items() if key not in looser}, looser


def _portable(config: Any, *, wired: bool) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {}
    for name in _SECTIONS:
        for key, value in (config.get(name) or {}).items():
            if key not in _LEFT_OUT.get(name, ()) and (wired or not is_wiring(f"{name}.{key}")):
                sections.setdefault(name, {})[key] = value
    return sections

"""What of a door's config its hub keeps, so that a replacement board can be set up the same."""

import json
from typing import Any

from facelatch.config import Config, ConfigError, HubSettings
from facelatch.messages.upkeep import MAX_SETUP_CHARS

WIRING = ("lock", "inputs", "signals", "osdp", "wiegand")
_SECTIONS = (*WIRING, "cards", "door", "camera", "rules", "clock", "journal", "hub")
# These belong to one board or one camera, or come back as the hub's policy.
_LEFT_OUT = {
    "door": {"id"},
    "camera": {"serial", "source", "make"},
    "osdp": {"pairing"},
    "rules": {"hold_open", "holidays"},
}


def describe(config: Config) -> str:
    """JSON, with the config's own sections and keys. It holds no secret and no path in the home."""
    sections = {}
    for name in _SECTIONS:
        section, left_out = getattr(config, name), _LEFT_OUT.get(name)
        if section and (keys := section.model_dump(exclude_unset=True, exclude=left_out)):
            sections[name] = keys
    text = json.dumps(sections, separators=(",", ":"))
    return text if len(text) <= MAX_SETUP_CHARS else ""


def read(text: str) -> tuple[dict[str, Any], list[str]]:
    """The keys to restore, and those of `[hub]` that are not: a hub never lifts its own limits."""
    try:
        sent = json.loads(text or "{}")
        keys = {
            f"{name}.{key}": value
            for name in _SECTIONS
            for key, value in sent.get(name, {}).items()
            if key not in _LEFT_OUT.get(name, ())
        }
        limits = HubSettings.model_validate(sent.get("hub", {}))
    except (ValueError, AttributeError, RecursionError):
        raise ConfigError(
            "the earlier board's setup in that file cannot be read: give --wiring"
        ) from None
    usual = dict(HubSettings()) | {"max_stranger_chance": Config().max_stranger_chance}
    looser = [f"hub.{key}" for key, value in limits if value and value > usual[key]]
    return {key: value for key, value in keys.items() if key not in looser}, looser

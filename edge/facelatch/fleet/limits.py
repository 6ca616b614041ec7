"""The hub's settings, as far as the door's own config allows them."""

from typing import Any

from pydantic import ValidationError

from facelatch.config import Config
from facelatch.door.rules import Rules
from facelatch.messages.sync import Adjustments

_TIMING = ("release_s", "longer_release_s", "held_open_s")
_CALENDAR = ("timezone", "holidays", "hold_open")


def adjusted(config: Config, asked: Adjustments) -> tuple[Config, list[str]]:
    """The config to run by, and why any setting was refused. A refused one stays the door's own."""
    values = asked.model_dump(exclude_none=True)
    refusals = {key: why for key, value in values.items() if (why := _bar(config, key, value))}

    def taken(*keys: str) -> dict[str, Any]:
        return {key: values[key] for key in keys if key in values and key not in refusals}

    parts = {
        "lock": config.lock and config.lock.model_copy(update=taken(*_TIMING)),
        "rules": Rules.model_validate(config.rules.model_dump() | taken(*_CALENDAR)),
        "recognition": config.recognition.model_copy(update=taken("stranger_chance")),
    }
    return config.model_copy(update=parts), [f"{key} {why}" for key, why in refusals.items()]


def _bar(config: Config, key: str, value: Any) -> str | None:
    limits = config.hub
    ceilings = {
        "stranger_chance": ("max_stranger_chance", config.max_stranger_chance),
        "release_s": ("max_release_s", limits.max_release_s),
        "longer_release_s": ("max_release_s", limits.max_release_s),
        "held_open_s": ("max_held_open_s", limits.max_held_open_s),
    }
    if key in ceilings:
        name, ceiling = ceilings[key]
        return f"is above hub.{name}" if value > ceiling else None
    try:
        changes = getattr(Rules.model_validate({key: value}), key) != getattr(config.rules, key)
    except ValidationError:
        return "is not known to this door"
    # Another time zone or holiday would move the hours in which the door itself holds open.
    opens = bool(value if key == "hold_open" else config.rules.hold_open)
    return "needs hub.allow_hold_open" if changes and opens and not limits.allow_hold_open else None

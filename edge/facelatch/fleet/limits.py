"""The hub's policy, as far as the door's own config allows it. Narrowing is always allowed."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from pydantic import ValidationError

from facelatch.config import Config, RecognitionSettings
from facelatch.door.machine import Timing
from facelatch.door.rules import Rules
from facelatch.door.strictness import no_looser
from facelatch.messages.policy import Adjustments, Policy

_CEILINGS = {
    "stranger_chance": "max_stranger_chance",
    "release_s": "max_release_s",
    "longer_release_s": "max_release_s",
    "held_open_s": "max_held_open_s",
}
CREDENTIAL_KEYS = ("mode", "require_pin", "require_consent")  # need allow_looser_mode to loosen


@dataclass(frozen=True)
class InForce:
    config: Config  # to run by
    calendars: tuple[Rules, ...]  # the door is held open only while all of them say so
    settings: Adjustments  # to report: None for one that is not as the hub wants it
    problems: tuple[str, ...]


def own_settings(config: Config) -> Adjustments:
    """Those that are not the defaults: what a replacement board would otherwise lose."""
    ours = _values(config)
    return Adjustments(**{key: value for key, value in ours.items() if value != DEFAULTS[key]})


def in_force(config: Config, policy: Policy) -> InForce:
    own, asked = _values(config), policy.settings.model_dump(exclude_none=True)
    if policy.site_timezone and not config.rules.timezone:
        asked.setdefault("timezone", policy.site_timezone)
    refused = {key: why for key, value in asked.items() if (why := _bar(config, key, value, own))}
    values = own | {key: value for key, value in asked.items() if key not in refused}
    running = _with(config, values | {"allow_card_only": allows_card_only(config)})
    calendars = (running.rules,) if config.hub.allow_hold_open else (running.rules, config.rules)
    unmet = {key: f"{why}, so the door keeps its own" for key, why in refused.items()}
    unmet |= _shortfalls(config, running.rules)
    reported = Adjustments(**{key: value for key, value in values.items() if key not in unmet})
    return InForce(running, calendars, reported, tuple(f"{k} {why}" for k, why in unmet.items()))


def allows_card_only(config: Config) -> bool:
    """For that one person it is the mode `face-or-card`, so the hub needs the same permission."""
    may_loosen = config.hub.allow_looser_mode or config.rules.mode == "face-or-card"
    return may_loosen and config.rules.allow_card_only


def _values(config: Config) -> dict[str, Any]:
    timing = config.lock or config.bench or Timing()
    values = dict(config.rules) | dict(timing) | dict(config.recognition)
    values["holidays"] = tuple(sorted(config.rules.holidays))
    return {key: values[key] for key in Adjustments.model_fields}


DEFAULTS = _values(Config())


def _with(config: Config, values: dict[str, Any]) -> Config:
    def of(section: type[Rules | Timing | RecognitionSettings]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if key in section.model_fields}

    return config.model_copy(
        update={
            "lock": config.lock and config.lock.model_copy(update=of(Timing)),
            "bench": config.bench and config.bench.model_copy(update=of(Timing)),
            "rules": Rules.model_validate(dict(config.rules) | of(Rules)),
            "recognition": config.recognition.model_copy(update=of(RecognitionSettings)),
        }
    )


def _bar(config: Config, key: str, value: Any, own: dict[str, Any]) -> str | None:
    if key in Rules.model_fields:
        try:
            Rules.model_validate({key: value})
        except ValidationError:
            return "is not known to this door"
    if no_looser(key, value, own[key]):
        return None
    if name := _CEILINGS.get(key):
        ceiling = getattr(config if key == "stranger_chance" else config.hub, name)
        return f"is above hub.{name}, which is {ceiling:g}" if value > ceiling else None
    if key in CREDENTIAL_KEYS and not config.hub.allow_looser_mode:
        return "needs hub.allow_looser_mode"
    return None


def _shortfalls(config: Config, rules: Rules) -> dict[str, str]:
    """What is in force as asked, and yet cannot do what the hub means by it."""
    found = {}
    if rules.mode != "face" and not config.has_reader:
        admitted = "no face" if rules.mode == "card-and-face" else "no card"
        found["mode"] = f"is {rules.mode}, and this door has no card reader: it admits {admitted}"
    if rules.require_pin and not config.has_reader:
        found["require_pin"] = "is on, and this door has no keypad: it admits nobody"
    if rules.hold_open and not config.hub.allow_hold_open:
        only = "needs hub.allow_hold_open, so the door is held open only within its own hours"
        if not no_looser("hold_open", rules.hold_open, config.rules.hold_open):
            found["hold_open"] = only
        elif _offsets(rules) != _offsets(config.rules):
            found["timezone"] = f"{only}, by both zones: or set rules.timezone"
    return found


def _offsets(rules: Rules) -> list[object]:
    year = datetime.now(timezone.utc).year
    seasons = (datetime(year, month, 15, tzinfo=timezone.utc) for month in (1, 7))
    return [rules.local(moment).utcoffset() for moment in seasons]

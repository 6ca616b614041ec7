"""Who may pass a door, when, and with what. Every page, report and preview asks here.

`rulings` runs the door's own rule for one moment, and `permission` for all moments. What a change
gains or loses is the permission before it, against the one after: see `shortfall`.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from datetime import timezone as zone
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils import timezone

from facelatch.door.access import Access, Consent
from facelatch.door.hours import minutes, spans_of
from facelatch.door.keypad import PinHash
from facelatch.door.machine import DoorState
from facelatch.door.period import Period
from facelatch.door.rules import Ruling
from facelatch_hub.access import policy
from facelatch_hub.access.policy import Entrance
from facelatch_hub.assignments import assignments
from facelatch_hub.common import formatting
from facelatch_hub.models import Door, Person

FACE, CARD, BOTH = "Face", "Card", "Card and face"

_SOME_TIME = datetime(2030, 1, 1, tzinfo=zone.utc)
_ALWAYS = Period()
_SOME_PIN = PinHash(salt="0" * 32, digest="0" * 32)


class Holder(NamedTuple):
    """All that a door's rule asks of a person, apart from their hours. Many people share one."""

    has_face: bool
    has_card: bool
    has_pin: bool
    consents: bool
    card_only: bool = False
    period: Period = Period()
    enabled: bool = True

    @classmethod
    def of(cls, person: Person) -> "Holder":
        held = bool(person.enrolled), person.has_card, person.has_pin, bool(person.consent_given)
        return cls(*held, person.card_only, person.period, person.enabled)

    @classmethod
    def with_everything(cls, *limits: Any) -> "Holder":
        """`limits` are the fields from `card_only` on."""
        return cls(True, True, True, True, *limits)

    def equipped(self) -> "Holder":
        """As they will be once they are enrolled, since that waits for nobody's approval."""
        return self.with_everything(*self[4:])

    def access(self, hours: tuple[str, ...] | None) -> Access:
        return Access.model_construct(
            enabled=self.enabled,
            card="0" if self.has_card else None,
            pin=_SOME_PIN if self.has_pin else None,
            consent=Consent(given_at=_SOME_TIME) if self.consents else None,
            card_only=self.card_only,
            hours=hours,
            **self.period._asdict(),
        )


@dataclass(frozen=True)
class Permission:
    """At one door, lockdown apart. With no `ways` they are refused, and `why_not` says why."""

    ways: tuple[str, ...] = ()
    why_not: str = ""
    with_pin: bool = False
    hours: tuple[str, ...] | None = None
    period: Period = _ALWAYS
    unlocked: int = 0  # the `minutes` in which the door stands open for anyone

    @property
    def refusal(self) -> str:
        """Why it admits them at no time from today on. Empty if it does."""
        if self.period.valid_until and self.period.has_ended(timezone.localtime()):
            return f"access ended on {self.period.ends}"
        return self.why_not

    @property
    def refusal_now(self) -> str:
        """Also by a freeze, or a first day that is yet to come."""
        return self.refusal or self.period.refusal(timezone.localtime()) or ""

    @property
    def how(self) -> str:
        return " or ".join(self.ways).lower() + ", then PIN" * self.with_pin

    @property
    def unlocked_hours(self) -> list[str]:
        return spans_of(self.unlocked)

    def __str__(self) -> str:
        if self.refusal:
            return f"refused: {self.refusal}"
        later = f"refused for now: {self.refusal_now}; then " * bool(self.refusal_now)
        return f"{later}{formatting.hours(self.hours)}, by {self.how}"


@dataclass(frozen=True)
class Shortfall:
    """What one permission allows and another does not."""

    whole: bool = False
    minutes: int = 0
    early_days: bool = False
    late_days: bool = False
    frozen_days: bool = False
    ways: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self != Shortfall()


def rulings(
    holder: Holder,
    hours: tuple[str, ...] | None,
    entrance: Entrance,
    now: datetime | None,
    lockdown: bool = False,
) -> list[tuple[str, Ruling]]:
    """For each way in. `now` is None while the door's clock is not trusted."""
    access, rules, door = holder.access(hours), entrance.rules, DoorState(lockdown=lockdown)
    no_face = not holder.has_face and "they have no face enrolled"
    no_reader = not entrance.has_reader and "this door has no card reader"
    no_card = no_reader or (not holder.has_card and "they have no card that works")

    def unless(ruling: Ruling, *lacks: str | bool) -> Ruling:
        if rules.require_pin:
            no_pin = not holder.has_pin and "this door needs a PIN, and they have none"
            lacks += (not entrance.has_reader and "this door has no keypad", no_pin)
        if ruling.granted and (lack := next(filter(None, lacks), None)):
            return Ruling(False, str(lack))
        if ruling.granted and rules.require_pin:
            return Ruling(True, "access granted, once they have typed their PIN")
        return ruling

    card = rules.on_card(access, door, now)
    if card.needs_face:
        both = rules.on_face("them", access, replace(door, card_holder="them"), now)
        return [(BOTH, Ruling(False, no_face) if no_face else unless(both, no_card))]
    face = rules.on_face("them", access, door, now)
    return [(FACE, unless(face, no_face)), (CARD, unless(card, no_card))]


@lru_cache(10_000)
def permission(holder: Holder, hours: tuple[str, ...] | None, entrance: Entrance) -> Permission:
    undated = holder._replace(period=_ALWAYS)
    found = rulings(undated, None, entrance, _SOME_TIME)
    ways = tuple(way for way, ruling in found if ruling.granted)
    mode = entrance.rules.mode
    telling = found[:1] if mode == "face" else found[-1:] if mode == "card-and-face" else found
    why_not = "" if ways else ", and ".join(dict.fromkeys(each.reason for _, each in telling))
    if ways and not minutes(hours):
        ways, why_not = (), "they have no hours"
    with_pin = entrance.rules.require_pin
    return Permission(ways, why_not, with_pin, hours, holder.period, entrance.unlocked)


def shortfall(more: Permission, less: Permission) -> Shortfall:
    """Pass before and after for what is lost, and after and before for what is gained."""
    if not (more.ways and less.ways):
        return Shortfall(whole=bool(more.ways))

    def still_serves(way: str) -> bool:
        return less.with_pin <= more.with_pin and (way in less.ways or way == BOTH)

    return Shortfall(
        minutes=minutes(more.hours) & ~minutes(less.hours) & ~less.unlocked,
        early_days=more.period.first < less.period.first,
        late_days=more.period.last > less.period.last,
        frozen_days=not more.period.freezes_as_long_as(less.period),
        ways=tuple(way for way in more.ways if not still_serves(way)),
    )


def of_person(person: Person, holder: Holder | None = None) -> dict[Door, Permission]:
    """At each door in service that their groups give them, in order of name."""
    holder, hours = holder or Holder.of(person), assignments.hours_by_door(person)
    return {
        door: permission(holder, hours[door.pk], entrance)
        for door, entrance in policy.entrances(hours).items()
    }


def at_moment(person: Person, door: Door, at: datetime | None = None) -> list[tuple[str, Ruling]]:
    """Without `at`, as the door and its clock stand now."""
    hours, entrance = assignments.hours_by_door(person), policy.entrances([door.pk]).get(door)
    status = report.status if (report := door.board and door.board.latest) else None
    in_doubt = at is None and status is not None and status.clock == "untrusted"
    now, holder = None if in_doubt else at or timezone.now(), Holder.of(person)
    lockdown = door.lockdown or bool(status and status.mode == "lockdown")
    if in_doubt:  # a door is not told of a first day that had come when they were added
        holder = holder._replace(period=holder.access(None).as_of(person.added).period)
    if entrance is None or door.pk not in hours:
        found = [("Face or card", Ruling(False, why_not_held(person, door)))]
    else:
        found = rulings(holder, hours[door.pk], entrance, now, lockdown)
    if entrance and entrance.is_unlocked(now) and not lockdown:
        found.append(("Nothing", Ruling(True, "the door is kept unlocked for anyone at that time")))
    return found


def why_not_held(person: Person, door: Door) -> str:
    if door.board is None:
        return "the door is revoked"
    if person.left:
        return f"they left on {timezone.localdate(person.left)}"
    if not person.enabled:
        return "their access is switched off"
    if assignments.has_lapsed(person):
        return f"access ended on {person.period.ends}"
    if theirs := sorted(group.name for group in person.groups.all()):
        return f"none of their groups has this door: they are in {formatting.listed(theirs)}"
    return "they are in no group"

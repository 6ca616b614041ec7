"""Whether a person may enter now, and if not, why. Pure.

`now` is always `TrustedClock.now()`: an aware time, or None while the clock is not trusted.

    ruling = rules.on_face(person_id, access, door, now)   # after a match
    ruling = rules.on_card(access, door, now)              # access is None for an unknown card

A granted ruling is journalled, and then becomes `Grant(access.longer_release)`. One that
`needs_face` is no decision yet: it becomes `CardShown(person_id)`, and the next face decides.
"""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from facelatch.door.access import MAX_RETENTION_DAYS, Access
from facelatch.door.clock import EARLIEST
from facelatch.door.hours import Hours, within
from facelatch.door.machine import DoorState
from facelatch.door.passback import PassbackMode
from facelatch.door.settings import Settings

Mode = Literal["face", "face-or-card", "card-and-face"]


@dataclass(frozen=True)
class Ruling:
    granted: bool
    reason: str
    needs_face: bool = False


class Rules(Settings):
    """The `[rules]` section."""

    mode: Mode = "face"
    """What a person must show."""
    timezone: str | None = None
    """Such as `"Europe/Berlin"`. By default the hub's, or else the system's."""
    holidays: frozenset[date] = Field(frozenset(), max_length=1000)
    """The dates on which `holiday` hours replace the weekday's."""
    hold_open: Hours = ()
    """The hours in which the door stays unlocked."""
    allow_card_only: bool = True
    """Whether a person's `card_only` counts here."""
    require_pin: bool = False
    """Ask for a PIN after the face or card, on the way in."""
    anti_passback: PassbackMode = "off"
    passback_reset_s: float = Field(12 * 3600, ge=1, le=7 * 24 * 3600)
    """`"soft"` logs a second entry within that time, and `"hard"` refuses it."""
    require_consent: bool = False
    """Neither enrol nor admit a face that has no consent on record."""
    retention_days: int = Field(1095, ge=1, le=MAX_RETENTION_DAYS)
    """A face that is not used for this long is erased."""

    @field_validator("timezone")
    @classmethod
    def _zone_exists(cls, name: str | None) -> str | None:
        try:
            return name if name is None else ZoneInfo(name).key
        except (KeyError, OSError, ValueError):
            raise ValueError(f"{name!r} is not a time zone such as 'Europe/Berlin'") from None

    def on_face(
        self,
        person_id: str,
        access: Access,
        door: DoorState,
        now: datetime | None,
        clear: bool = False,
    ) -> Ruling:
        """A `clear` match has met the higher threshold of a pause."""
        if door.lockdown:
            return Ruling(False, "the door is in lockdown")
        if self.mode == "card-and-face":
            if door.card_holder is None:
                return Ruling(False, "this door needs a card first")
            if door.card_holder != person_id:
                return Ruling(False, "the face is not the card holder's")
        elif door.paused and not clear:
            return Ruling(False, "face entry is paused after repeated failures")
        if self.require_consent and access.consent is None:
            return Ruling(False, "no consent is on record")
        return self._on_person(access, now)

    def on_card(self, access: Access | None, door: DoorState, now: datetime | None) -> Ruling:
        if door.lockdown:
            return Ruling(False, "the door is in lockdown")
        if self.mode == "face":
            return Ruling(False, "this door takes no cards")
        if access is None:
            return Ruling(False, "unknown card")
        ruling = self._on_person(access, now)
        if ruling.granted and self._card_needs_face(access):
            return Ruling(False, "the card needs its holder's face", needs_face=True)
        return ruling

    def on_exit_card(self, access: Access) -> Ruling:
        """Like the exit button, it yields to no hours and no lockdown."""
        return (
            Ruling(True, "exit granted") if access.enabled else Ruling(False, "access is disabled")
        )

    def needs_face(self, access: Access) -> str | None:
        """Why this person cannot get in without their face, or None if they can."""
        if self.mode == "face":
            return "it takes no cards"
        if not access.cards:
            return "they have no card"
        if self._card_needs_face(access):
            return "it asks for card and face" + (
                ", unless they are set to --card-only" * self.allow_card_only
            )
        return "they have no PIN" if self.require_pin and not access.pin else None

    def _card_needs_face(self, access: Access) -> bool:
        return self.mode == "card-and-face" and not (access.card_only and self.allow_card_only)

    def _on_person(self, access: Access, now: datetime | None) -> Ruling:
        if not access.enabled:  # which a hub also does to someone who has lapsed
            ended = now and access.period.has_ended(self.local(now))
            why = f"access ended on {access.period.ends}" if ended else "access is disabled"
            return Ruling(False, why)
        if (access if now else access.as_of(EARLIEST)).time_limited:
            if now is None:
                return Ruling(False, "access is time-limited and the clock is not trusted")
            local = self.local(now)
            if refusal := access.period.refusal(local):
                return Ruling(False, refusal)
            if access.hours is not None and not within(access.hours, local, self.holidays):
                holiday = " on a holiday" if local.date() in self.holidays else ""
                return Ruling(False, f"outside the permitted hours{holiday}")
        return Ruling(True, "access granted")

    def scheduled_open(self, now: datetime | None) -> bool:
        """What to tell the state machine with `Schedule`. An untrusted clock opens nothing."""
        return now is not None and within(self.hold_open, self.local(now), self.holidays)

    def face_expired(self, access: Access, last_admitted: datetime, now: datetime | None) -> bool:
        """Whether the face is due for erasure. For someone never admitted, pass the enrolment."""
        limit = timedelta(access.retention_days or self.retention_days)
        return now is not None and now - last_admitted >= limit

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.timezone) if self.timezone else None)

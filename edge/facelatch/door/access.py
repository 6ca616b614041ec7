"""What a door knows of a person besides their face. It is stored and sent as JSON, as it is."""

from datetime import date, datetime, timezone
from typing import Literal

from pydantic import AwareDatetime, Field, model_validator

from facelatch.door.cards import MAX_CARDS, CardNumber, Formats
from facelatch.door.cardset import CardSet
from facelatch.door.hours import Hours
from facelatch.door.keypad import PinHash
from facelatch.door.settings import Settings

MAX_RETENTION_DAYS = 36_500


class Consent(Settings):
    """The record that a person agreed to the use of their face."""

    given_at: AwareDatetime
    note: str = Field("", max_length=500)  # who took it, or where the signed form is kept


class Access(Settings):
    """`Access()` admits at any time. Dates are the door's own, and both ends are included."""

    v: Literal[1] = 1
    enabled: bool = True
    card: CardNumber | None = None  # the first, and the one that a site's panel is shown
    other_cards: tuple[CardNumber, ...] = Field((), max_length=MAX_CARDS - 1)
    lost_cards: tuple[CardNumber, ...] = Field((), max_length=MAX_CARDS)
    pin: PinHash | None = None
    card_only: bool = False  # their card suffices at a card-and-face door
    valid_from: date | None = None
    valid_until: date | None = None
    hours: Hours | None = None  # None is always, and an empty list never
    longer_release: bool = False
    consent: Consent | None = None
    retention_days: int | None = Field(None, ge=1, le=MAX_RETENTION_DAYS)  # None: the door's

    @model_validator(mode="after")
    def _period_runs_forwards(self) -> "Access":
        if self.valid_from and self.valid_until and self.valid_until < self.valid_from:
            raise ValueError("valid_until is before valid_from")
        return self

    @property
    def cards(self) -> tuple[str, ...]:
        """Those that work."""
        return (self.card, *self.other_cards) if self.card else self.other_cards

    def card_set(self, formats: Formats) -> CardSet:
        return CardSet(formats, self.cards, self.lost_cards)

    def holding(self, cards: CardSet) -> "Access":
        """Only the latest losses are remembered. An older one is simply an unknown card."""
        first, others = next(iter(cards.live), None), cards.live[1:]
        return self.model_copy(
            update={"card": first, "other_cards": others, "lost_cards": cards.lost[-MAX_CARDS:]}
        )

    def as_of(self, known_past: datetime | None) -> "Access":
        """Without a first day that is known to have come, since that needs no clock."""
        if not (self.valid_from and known_past):
            return self
        begun = self.valid_from < known_past.astimezone(timezone.utc).date()  # so in any zone
        return self.model_copy(update={"valid_from": None}) if begun else self

    @property
    def time_limited(self) -> bool:
        return (self.valid_from, self.valid_until, self.hours) != (None, None, None)

"""What a door knows of a person besides their face. It is stored and sent as JSON, as it is."""

from datetime import date, datetime, timezone
from operator import not_
from typing import Literal

from pydantic import AwareDatetime, Field, model_validator

from facelatch.door.cards import MAX_CARDS, CardNumber, Formats
from facelatch.door.cardset import CardSet
from facelatch.door.hours import Hours
from facelatch.door.keypad import PinHash
from facelatch.door.period import Period, TimeOfDay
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
    # Left out while they are empty, since a door of 0.2.0 refuses a key that it does not know.
    from_time: TimeOfDay | None = Field(None, exclude_if=not_)
    until_time: TimeOfDay | None = Field(None, exclude_if=not_)
    frozen_from: date | None = Field(None, exclude_if=not_)
    frozen_until: date | None = Field(None, exclude_if=not_)

    @model_validator(mode="after")
    def _period_runs_forwards(self) -> "Access":
        if any(period := self.period) and (fault := period.fault()):
            raise ValueError(": ".join(fault))
        return self

    @property
    def period(self) -> Period:
        return Period.of(self)

    def in_whole_days(self) -> "Access":
        """For a door that knows no times of day and no freeze. It admits no more than this does."""
        if not self.period.is_exact:
            return self
        days = self.period.in_whole_days()
        enabled = self.enabled and days is not None
        return self.model_copy(update=(days or Period())._asdict() | {"enabled": enabled})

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
        """Without a first day or a freeze that is known to be past, since that needs no clock."""
        if not (known_past and (self.valid_from or self.frozen_until)):
            return self
        today, past = known_past.astimezone(timezone.utc).date(), dict[str, None]()
        if self.valid_from and (today - self.valid_from).days > bool(self.from_time):  # in any zone
            past |= {"valid_from": None, "from_time": None}
        if self.frozen_until and (today - self.frozen_until).days > 1:
            past |= {"frozen_from": None, "frozen_until": None}
        return self.model_copy(update=past)

    @property
    def time_limited(self) -> bool:
        return any(self.period) or self.hours is not None

"""What can be set of a person, and the keys by which they are found again."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, Field

from facelatch.door.access import MAX_RETENTION_DAYS
from facelatch.door.cards import FORMATS, MAX_CARDS, plain
from facelatch.door.hours import Hours
from facelatch.door.period import TimeOfDay
from facelatch.door.settings import Settings
from facelatch_hub.common.authorisation import Changes
from facelatch_hub.common.validation import Name, Note
from facelatch_hub.config import EmailAddress
from facelatch_hub.models import (
    Person,
)


def _card(text: str) -> str:
    """One that names its format is left for `edits.revised`, which knows the site's."""
    return text if text.lower().partition(" ")[0] in FORMATS else plain(text)


Card = Annotated[str, Field(max_length=80), AfterValidator(_card)]


class Details(Settings):
    """What can be set of a person. Dates include both ends."""

    name: Name
    employee_number: Annotated[Name, Field(max_length=64)] | None = None
    email: EmailAddress | None = Field(None, description="No door is given it")
    note: Annotated[Note, Field(max_length=500)] | None = Field(
        None, description="For operators. The person sees it if they ask what is kept"
    )
    groups: tuple[Name, ...] = Field((), max_length=100)
    enabled: bool = True
    card: Card | None = Field(None, description="The first. Null takes all their cards away")
    other_cards: tuple[Card, ...] = Field((), max_length=MAX_CARDS - 1)
    card_only: bool = False
    valid_from: date | None = None
    valid_until: date | None = None
    from_time: TimeOfDay | None = Field(None, description="On the first day, by the door's clock")
    until_time: TimeOfDay | None = Field(None, description="On the last day")
    frozen_from: date | None = Field(None, description="From this day on they are refused")
    frozen_until: date | None = Field(None, description="The last day on which they are")
    visitor: bool = Field(False, description="They need a last day, and their face goes soon after")
    hours: Hours | None = Field(None, description="In place of their groups' hours")
    longer_release: bool = False
    retention_days: int | None = Field(None, ge=1, le=MAX_RETENTION_DAYS)

    @property
    def cards(self) -> tuple[str, ...]:
        return (self.card, *self.other_cards) if self.card else ()

    def with_cards(self, cards: Sequence[str]) -> "Details":
        return self.model_copy(
            update={"card": next(iter(cards), None), "other_cards": tuple(cards[1:])}
        )

    @classmethod
    def of(cls, person: Person) -> "Details":
        # Pydantic keeps a set of the keys given, which for a large import is most of the memory.
        values = {k: v for k, usual in _USUAL.items() if (v := getattr(person, k)) != usual}
        return cls(**values, groups=tuple(sorted(group.name for group in person.groups.all())))

    def changes_from(self, before: "Details") -> list[str]:
        changed = [name for name in COLUMNS if getattr(self, name) != getattr(before, name)]
        same_groups = {*map(str.casefold, self.groups)} == {*map(str.casefold, before.groups)}
        return changed if same_groups else [*changed, "groups"]

    def differences_from(self, before: "Details | None") -> Changes:
        """For the audit trail. Of someone new, whatever is not the default."""
        new = self.model_dump(mode="json")
        if before is None:
            return {key: [None, new[key]] for key in self.model_dump(exclude_defaults=True)}
        old = before.model_dump(mode="json")
        return {key: [old[key], new[key]] for key in self.changes_from(before)}

    def copy_to(self, person: Person) -> Person:
        """All but the groups and cards. Nothing is saved."""
        for name in _FIELDS:
            setattr(person, name, getattr(self, name))
        person.name_key = name_key(self.name)
        person.employee_key = employee_key(self.employee_number) if self.employee_number else None
        return person


COLUMNS = [name for name in Details.model_fields if name != "groups"]
_USUAL = {name: Details.model_fields[name].default for name in COLUMNS}
_FIELDS = [name for name in COLUMNS if name not in ("card", "other_cards")]
STORED = [*_FIELDS, "name_key", "employee_key"]
# Letters and marks that Unicode does not take apart into a plain one and an accent.
_PLAIN = str.maketrans("øłđðħı’‘ʼ`‐‑–", "olddhi''''---") | str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th"}
)


def name_key(name: str) -> str:
    """Stored, so a change to it needs a migration."""
    parts = unicodedata.normalize("NFKD", name.casefold().replace("´", "'"))
    return "".join(sign for sign in parts if not unicodedata.combining(sign)).translate(_PLAIN)


def employee_key(number: str) -> str:
    """A spreadsheet turns 01234 into 1234, 1234.0 or 1,234, and it is still the same employee."""
    number = unicodedata.normalize("NFKC", number)
    grouped = re.fullmatch(r"[1-9]\d{0,2}([ ,.'’])\d{3}(\1\d{3})*", number, re.ASCII)
    number = number.replace(grouped[1], "") if grouped else number
    digits = re.fullmatch(r"(\d+)([.,]0+)?", number, re.ASCII)
    return (digits[1].lstrip("0") or "0") if digits else number.casefold()

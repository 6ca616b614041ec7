"""The one way in which a person's details are stored, with every guard on them.

The console, the API, the commands, an import, a review and a restore all come through `store`.
"""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q
from django.utils import timezone

from facelatch.door.cards import Formats
from facelatch.door.cardset import CardSet
from facelatch.door.period import Period
from facelatch_hub.access import groups
from facelatch_hub.assignments.assignments import assign
from facelatch_hub.boot import current
from facelatch_hub.common import cards, restrictions
from facelatch_hub.common.authorisation import Actor, Changes
from facelatch_hub.common.restrictions import State, keyed_hash
from facelatch_hub.common.validation import check_hours, checked
from facelatch_hub.errors import Invalid
from facelatch_hub.models import AuditEntry, Erasure, Group, Person, Role, Site
from facelatch_hub.people import visitors
from facelatch_hub.people.person_details import STORED, Details, employee_key, name_key

_LOGGED_AS_THEY_ARE = {"enabled", "hours", "card_only", *Period._fields}
_PAIRS = {"valid_from", "from_time"}, {"valid_until", "until_time"}, {"frozen_from", "frozen_until"}


class WasErased(Invalid):
    """An HR system goes on sending someone who has asked to be forgotten."""


@dataclass(frozen=True)
class Edit:
    person: Person
    before: Details | None  # None for someone new
    after: Details
    action: str | None = None  # for the audit trail, if not the usual one
    detail: str = ""
    lost_cards: Sequence[str] | None = None  # None leaves them as they are
    add_erased: bool = False
    for_good: bool = False  # if it switches them off, no door is to keep them

    @cached_property
    def keys(self) -> set[str]:
        """Those that change, with `cards` for them all."""
        keys = set(self.after.changes_from(self.before) if self.before else Details.model_fields)
        if self.lost_cards is not None and list(self.lost_cards) != self.person.lost_cards:
            keys.add("lost_cards")
        had = self.before.cards if self.before else ()
        return keys | {"cards"} if self.after.cards != had else keys


class ErasedPeople:
    """By what a list or an HR system knows of them."""

    def __init__(self) -> None:
        erased = list(Erasure.objects.exclude(name_hash="").order_by("time"))
        self._by_name = {each.name_hash: each for each in erased}
        self._by_either = {each.number_hash or each.name_hash: each for each in erased}

    def find(self, name: str, number: str | None) -> Erasure | None:
        if not self._by_name:
            return None
        named = keyed_hash(name_key(name))
        if not number:
            return self._by_name.get(named)
        return self._by_either.get(keyed_hash(employee_key(number))) or self._by_either.get(named)


class Unnumbered:
    """Those whom a restore lost and a door gave back. Doors know no employee numbers."""

    def __init__(self) -> None:
        self._people = list(Person.objects.filter(awaited_number__isnull=False))

    def find(self, name: str | None, number: str) -> Person | None:
        """By their number if the log of restrictions knew it, or else by a name of their own."""
        if not self._people:
            return None
        hashed, key = keyed_hash(employee_key(number)), name and name_key(name.strip())
        found = [each for each in self._people if each.awaited_number == hashed]
        found = found or [e for e in self._people if not e.awaited_number and e.name_key == key]
        if found[1:]:
            raise Invalid(
                f"several people called {name} were brought from a door with no employee number: "
                "give each theirs"
            )
        return next(iter(found), None)


def revised(person: Person | None, values: Mapping[str, Any], formats: Formats = ()) -> Details:
    """Their details with these changes. `cards` may stand for `card` and `other_cards`.

    A lost card stays lost. Pass `cards.site_formats()` when calling this for many.
    """
    before = Details.of(person) if person else None
    merged = (before.model_dump(exclude_defaults=True) if before else {}) | dict(values)
    merged.pop("cards", None)
    for day, time in (("valid_from", "from_time"), ("valid_until", "until_time")):
        if not merged.get(day) and time not in values:
            merged.pop(time, None)
    details = visitors.settled(before, checked(Details, merged))
    if fault := Period.of(details).fault():
        raise Invalid(": ".join(fault), fault[0])
    check_hours(details.hours, person.hours if person else None)
    if values.keys().isdisjoint(cards.KEYS):
        return details
    return details.with_cards(cards.settle(person, values, formats or cards.site_formats()))


def store(actor: Actor, site: Site, edits: Iterable[Edit], formats: Formats = ()) -> None:
    """Within `changing`. Enabling someone who has left takes them back."""
    actor.require(Role.OPERATOR)
    if not (edits := [each for each in edits if each.keys]):
        return
    known = groups.by_name()
    _refuse_erased(edits)
    _refuse_taken_numbers(edits)
    entries = [_audit_entry(actor, each) for each in edits]
    memberships = {e.person: _groups(e.after, known) for e in edits if "groups" in e.keys}
    with_cards = [each for each in edits if each.keys & {"cards", "lost_cards"}]
    formats = (formats or cards.site_formats()) if with_cards else ()
    card_sets = {each.person: _card_set(each, formats) for each in with_cards}
    for each in edits:
        _copy(each)
    Person.objects.bulk_create(
        (each.person for each in edits if each.keys - {*cards.KEYS, "lost_cards"}),
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=[*STORED, "left", "suspended", "awaited_number"],
    )
    _store_groups(memberships)
    respelt = cards.store(site, card_sets)
    AuditEntry.objects.bulk_create(entries)
    restrictions.note_all(
        ("person", str(each.person.pk), _logged(each, memberships.get(each.person, {})))
        for each in edits
    )
    losers = {e.person.pk for e in edits if e.before and {*e.before.cards} - {*e.after.cards}}
    assign(site, [*(each.person.pk for each in edits), *respelt], lose_a_card=losers)


def require_present(person: Person) -> None:
    if person.left:
        raise Invalid(f"{person.name} has left: switch their access on to take them back")


def sealed_cards(person: Person) -> str:
    """Their lost cards, for the log. A restore needs the numbers, to go on refusing them."""
    data = current().keys.encrypt(json.dumps(person.lost_cards).encode(), f"cards of {person.pk}")
    return base64.b64encode(data).decode()


def opened_cards(person: Person, sealed: str) -> list[str]:
    return list(
        json.loads(current().keys.decrypt(base64.b64decode(sealed), f"cards of {person.pk}"))
    )


def _refuse_erased(edits: list[Edit]) -> None:
    """A name alone is too little to refuse someone whom an operator adds."""
    new = [e.after for e in edits if not (e.before or e.add_erased) and e.after.employee_number]
    erased = ErasedPeople() if new else None
    for each in new:
        if erased and (found := erased.find(each.name, each.employee_number)):
            raise WasErased(
                f"this person was erased on {found.time:%F}, and is added again only on purpose: "
                "give --add-erased, or add_erased=true",
                "add_erased",
            )


def _refuse_taken_numbers(edits: list[Edit]) -> None:
    wanted = {
        employee_key(each.after.employee_number): each.person.pk
        for each in edits
        if "employee_number" in each.keys and each.after.employee_number
    }
    if not wanted:
        return
    wanted_hashes = {keyed_hash(key): person_id for key, person_id in wanted.items()}
    for twin in Person.objects.filter(
        Q(employee_key__in=wanted) | Q(awaited_number__in=wanted_hashes)
    ):
        if twin.pk != (
            wanted.get(twin.employee_key or "") or wanted_hashes[twin.awaited_number or ""]
        ):
            raise Invalid(f"that employee number already belongs to {twin.name}", "employee_number")


def _groups(details: Details, known: Mapping[str, Group]) -> dict[int, str]:
    if unknown := [name for name in details.groups if groups.key(name) not in known]:
        raise Invalid(groups.missing(unknown[0]), "groups")
    chosen = (known[groups.key(name)] for name in details.groups)
    return {group.pk: group.name for group in chosen}


def _card_set(edit: Edit, formats: Formats) -> CardSet:
    lost = edit.person.lost_cards if edit.lost_cards is None else edit.lost_cards
    return CardSet(formats, edit.after.cards, tuple(lost))


def _copy(edit: Edit) -> None:
    person, after = edit.person, edit.after
    if after.enabled:
        person.left = person.suspended = None
    elif edit.before and edit.before.enabled and not (edit.for_good or restrictions.is_replaying()):
        person.suspended = timezone.localdate()
    if after.groups or after.cards:
        require_present(person)
    if after.employee_number:
        person.awaited_number = None
    after.copy_to(person)


def _store_groups(memberships: Mapping[Person, dict[int, str]]) -> None:
    rows = Person.groups.through
    rows.objects.filter(person__in=memberships).delete()
    rows.objects.bulk_create(
        rows(person_id=person.pk, group_id=group_id)
        for person, group_ids in memberships.items()
        for group_id in group_ids
    )


def _audit_entry(actor: Actor, edit: Edit) -> AuditEntry:
    person, before, after = edit.person, edit.before, edit.after
    changes: Changes = after.differences_from(before)
    if before and edit.lost_cards is not None:
        changes = {key: pair for key, pair in changes.items() if key not in cards.KEYS}
        pairs = {
            "cards": [[*before.cards], [*after.cards]],
            "lost_cards": [person.lost_cards, [*edit.lost_cards]],
        }
        changes |= {key: pair for key, pair in pairs.items() if key in edit.keys}
    usual = "person_returned" if person.left and after.enabled else "person_changed"
    return AuditEntry(
        actor=actor.name,
        action=edit.action or (usual if before else "person_added"),
        detail=edit.detail,
        person_id=person.pk,
        changes=changes,
    )


def _logged(edit: Edit, their_groups: Mapping[int, str]) -> State:
    """Once it is stored. Nothing is taken from someone new, but a restore may lose their number."""
    person, state = edit.person, State()
    if "employee_number" in edit.keys:
        state["number"] = keyed_hash(person.employee_key) or None
    if edit.before is None:
        return state
    if plain := edit.keys & _LOGGED_AS_THEY_ARE:
        plain |= {key for pair in _PAIRS if plain & pair for key in pair}
        state |= edit.after.model_dump(mode="json", include=plain)
    if "enabled" in edit.keys and person.enabled:
        state["left"] = False
    if "email" in edit.keys:
        state["email"] = keyed_hash(person.email)
    if "groups" in edit.keys:
        state["groups"] = {str(pk): name for pk, name in their_groups.items()}
    if "cards" in edit.keys:
        state["cards"] = list(map(keyed_hash, person.cards))
    if "lost_cards" in edit.keys:
        state["lost_cards"] = sealed_cards(person)
    return state

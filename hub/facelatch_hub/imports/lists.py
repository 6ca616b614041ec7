"""The names of imported lists, and whom each has named. Only those can be its leavers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated
from uuid import UUID

from django.db.models import Count
from pydantic import Field

from facelatch.door.settings import Settings
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.common.validation import Name, checked
from facelatch_hub.errors import NotFound
from facelatch_hub.models import ListEntry, Person, Role

USUAL = "Staff"


class _Named(Settings):
    list: Annotated[Name, Field(max_length=64)]


class Roll:
    """One list, among the others as they stand now."""

    def __init__(self, name: str | None) -> None:
        self.name, self._lists_of = spelling(name), defaultdict[UUID, set[str]](set)
        for person_id, each in ListEntry.objects.values_list("person", "name").iterator(5000):
            self._lists_of[person_id].add(each)
        self.is_new = self.name != USUAL and all(
            self.name not in e for e in self._lists_of.values()
        )

    def has_named(self, person: Person) -> bool:
        return self.name in self._lists_of.get(person.pk, ())

    def owns(self, person: Person) -> bool:
        """The usual list also answers for employees who are on no list."""
        unlisted = person.pk not in self._lists_of and (
            person.employee_key or person.awaited_number
        )
        return self.has_named(person) or bool(unlisted and self.name == USUAL)

    def others_of(self, person: Person) -> list[str]:
        return sorted(self._lists_of.get(person.pk, set()) - {self.name})


def sizes() -> dict[str, int]:
    return dict(ListEntry.objects.values_list("name").annotate(Count("pk")).order_by("name"))


def spelling(name: str | None) -> str:
    """Case does not make another list."""
    given = checked(_Named, {"list": USUAL if name is None else name}).list
    return next((each for each in (USUAL, *sizes()) if each.casefold() == given.casefold()), given)


def enter(name: str, people: Iterable[UUID]) -> None:
    """Within `changing`. Someone may have been erased since the plan was made."""
    present = Person.objects.filter(pk__in=list(people)).values_list("pk", flat=True)
    entries = (ListEntry(person_id=person_id, name=name) for person_id in present)
    ListEntry.objects.bulk_create(entries, ignore_conflicts=True)


def forget(actor: Actor, name: str) -> None:
    """Its people stay as they are."""
    with changing(actor, Role.OPERATOR):
        if not ListEntry.objects.filter(name=(name := spelling(name))).delete()[0]:
            raise NotFound(f"there is no list called {name}")
        actor.record("list_forgotten", name)

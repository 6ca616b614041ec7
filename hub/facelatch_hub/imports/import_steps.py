"""Storing an import's plan in short steps, so that no other change waits long behind it.

Whatever takes access away comes first, and nobody is ever given what neither the hub nor the
file gives them. An edit that someone makes meanwhile stands.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from uuid import UUID, uuid4

from django.db.models import Max, QuerySet

from facelatch.door.cards import Formats, stored_forms
from facelatch_hub.access import groups, lockdown
from facelatch_hub.common import cards
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.errors import HubError
from facelatch_hub.imports import lists
from facelatch_hub.imports.import_plan import Line, Plan
from facelatch_hub.models import AuditEntry, Door, ListEntry, Person, Role, Site, Withdrawal
from facelatch_hub.people import edits, people
from facelatch_hub.people.person_details import Details, employee_key, name_key

STEP = 250  # people
LEAVER_COST = 25  # recording one leaver takes as long as storing this many people
PAUSE_A_DOOR_S, LONGEST_PAUSE_S = 0.002, 2.0

_CARD_KEYS = {"card", "other_cards"}


@dataclass(frozen=True)
class Write:
    """One person's new details."""

    line: int | None  # None for someone whom the file lacks
    person: Person | None  # None for someone new
    before: Details | None
    after: Details
    leaves: bool = False
    new_id: UUID = field(default_factory=uuid4)

    @property
    def id(self) -> UUID:
        return self.person.pk if self.person else self.new_id

    @property
    def changes(self) -> list[str]:
        return self.after.changes_from(self.before) if self.before else []

    def edit(self) -> edits.Edit:
        """The plan has settled who was erased."""
        person = self.person or Person(id=self.id)
        detail = "by import" if self.line else "not in the staff list"
        return edits.Edit(
            person, self.before, self.after, detail=detail, add_erased=True, for_good=not self.line
        )


def steps_of(plan: Plan, disable_leavers: bool) -> list[list[Write]]:
    """At least one."""
    # Two faulty rows may both take access from one person. The one that switches them off wins.
    lines = sorted(plan.lines, key=lambda each: bool(each.details and not each.details.enabled))
    writes = list({line.person or line.line: w for line in lines if (w := _write(line))}.values())
    for leaver in plan.leavers if disable_leavers else ():
        before = Details.of(leaver)
        writes.append(Write(None, leaver, before, before.model_copy(update={"enabled": False})))
    if len(steps := _split(writes)) == 1:
        return steps
    # In order of id, each step concerns few buckets, and so no door fetches one twice.
    writes.sort(key=lambda each: (each.before is None, each.after.enabled, each.id))
    wanted = {card for each in writes for card in each.after.cards}
    first, then = list[Write](), list[Write]()
    for each in writes:
        if each.before and not each.after.enabled and not _gains_a_card(each):
            first.append(each)
        elif each.before and wanted & (given_up := {*each.before.cards} - {*each.after.cards}):
            kept = [card for card in each.before.cards if card not in given_up]
            between = each.before.with_cards(kept)
            first.append(replace(each, after=between))
            then.append(replace(each, before=between))
        else:
            then.append(each)
    return [step for step in (*_split(first), *_split(then)) if step]


class Storer:
    """Stores the steps of one import. `left_out` names each line that an edit got in the way of.

    Make it before planning: the audit trail then tells who has been edited since.
    """

    def __init__(self, actor: Actor, formats: Formats, list_name: str) -> None:
        self._actor, self._formats, self._list_name = actor, formats, list_name
        with changing(actor, Role.OPERATOR) as site:  # so that no entry is yet to be committed
            self._seen = self._looked_at = _latest_entry()
            self._version = site.version
        self._edited, self._keys = set[UUID](), set[str]()
        self.left_out: list[str] = []

    @contextmanager
    def step(self) -> Iterator[Site]:
        with changing(self._actor, Role.OPERATOR) as site:
            since = AuditEntry.objects.filter(pk__gt=self._seen).exclude(person=None)
            self._note_edited(since.values_list("person", flat=True))
            others_narrowed = self._urgent_withdrawals().exists()
            yield site
            self._seen = _latest_entry()
            if not others_narrowed:
                self._version = site.version

    def let_narrowing_pass(self) -> None:
        """Between steps. Someone's removal or lockdown gets the machine until the doors have it."""
        with changing(self._actor, Role.OPERATOR) as site:  # so, behind whatever was waiting
            locked = AuditEntry.objects.filter(pk__gt=self._looked_at, action="lockdown").exists()
            narrowed = locked or self._urgent_withdrawals().exists()
            self._version, self._looked_at = site.version, _latest_entry()
        if narrowed or lockdown.notices():
            time.sleep(min(Door.objects.count() * PAUSE_A_DOOR_S, LONGEST_PAUSE_S))

    def disturbed(self, write: Write) -> bool:
        """Whether someone else has edited this person, or taken their card, number or name."""
        if not self._edited:
            return False
        keys = self._keys_of(write.after, with_name=write.before is None)
        return write.id in self._edited or not self._keys.isdisjoint(keys)

    def store(self, site: Site, writes: list[Write]) -> None:
        """Within `step`."""
        known = groups.by_name()
        while single := [
            each
            for each in writes
            if self.disturbed(each) or any(groups.key(g) not in known for g in each.after.groups)
        ]:
            for each in single:
                self._store_alone(each)
            self._note_edited(each.id for each in single)  # they may have kept a card
            writes = [each for each in writes if each.id not in self._edited]
        plain = [each for each in writes if not each.leaves]
        for each in writes:
            if each.leaves:
                self._store_alone(each)
        edits.store(self._actor, site, (each.edit() for each in plain), self._formats)
        lists.enter(self._list_name, (each.id for each in plain if each.person is None))
        if missing := [each.id for each in plain if each.line is None]:
            ListEntry.objects.filter(name=self._list_name, person__in=missing).delete()

    def _urgent_withdrawals(self) -> QuerySet[Withdrawal]:
        return Withdrawal.objects.filter(version__gt=self._version, urgent=True)

    def _store_alone(self, write: Write) -> None:
        """With every check, and only in the keys that nobody else has changed."""
        person = Person.objects.filter(pk=write.id).first()
        try:
            if write.before is None:
                raise HubError("someone with that name, number or card, or a group, was edited")
            if person is None or person.left:
                return
            if write.leaves:
                people.leave(self._actor, person.id)
                return
            theirs = _with_cards(Details.of(person).changes_from(write.before))
            ours = _with_cards(write.changes)
            if "enabled" in ours and not write.after.enabled:  # whatever else is refused
                people.change(self._actor, person.id, {"enabled": False}, for_good=not write.line)
            values = write.after.model_dump(include=ours - theirs - _CARD_KEYS)
            if ours - theirs >= _CARD_KEYS:
                values["cards"] = [cards.unambiguous(c, self._formats) for c in write.after.cards]
            after = Details.of(people.change(self._actor, person.id, values))
            if both := sorted(ours.intersection(after.changes_from(write.after))):
                raise HubError(f"someone has changed their {both[0]}")
        except HubError as error:
            self.left_out.append(f"line {write.line}: {error}")

    def _note_edited(self, person_ids: Iterable[UUID]) -> None:
        if ids := set(person_ids):
            self._edited |= ids
            for person in Person.objects.filter(pk__in=ids):
                self._keys |= self._keys_of(person, with_name=True)
                self._keys.update(self._forms(person.lost_cards))

    def _keys_of(self, one: Person | Details, *, with_name: bool) -> set[str]:
        keys = set(self._forms(one.cards))
        if one.employee_number:
            keys.add(f"number {employee_key(one.employee_number)}")
        if with_name and not (isinstance(one, Details) and one.employee_number):
            keys.add(f"name {name_key(one.name)}")
        return keys

    def _forms(self, held: Iterable[str]) -> Iterator[str]:
        return (f"card {form}" for card in held for form in stored_forms(card, self._formats))


def _latest_entry() -> int:
    return AuditEntry.objects.aggregate(last=Max("pk"))["last"] or 0


def _write(line: Line) -> Write | None:
    if line.details and (line.changes or line.leaves or not line.person):
        return Write(line.line, line.person, line.before, line.details, line.leaves)
    return None


def _split(writes: list[Write]) -> list[list[Write]]:
    steps, cost = [list[Write]()], 0
    for each in writes:
        if cost >= STEP:
            steps.append([])
            cost = 0
        steps[-1].append(each)
        cost += LEAVER_COST if each.leaves else 1
    return steps


def _gains_a_card(write: Write) -> bool:
    return not {*write.after.cards} <= {*(write.before.cards if write.before else ())}


def _with_cards(keys: list[str]) -> set[str]:
    """A person's cards change as one."""
    return {*keys, *_CARD_KEYS} if _CARD_KEYS.intersection(keys) else set(keys)

"""Taking away again what was taken away after a backup, by the log of restrictions.

Of each key the log's last word is set against the database's, which stands only if it admits no
more. So a change that only widened access is undone by a restore, and any other is not.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Max, Q
from django.utils import timezone
from pydantic import TypeAdapter

from facelatch.door.cards import Formats
from facelatch.door.period import Period
from facelatch.door.strictness import hours_within, no_looser
from facelatch.fleet.limits import DEFAULTS
from facelatch_hub.access import groups, lockdown, policy
from facelatch_hub.accounts import accounts, second_factor
from facelatch_hub.assignments.entitlements import Hours
from facelatch_hub.backups import erasures
from facelatch_hub.common import cards, restrictions
from facelatch_hub.common.authorisation import SYSTEM, Actor, batches, changing
from facelatch_hub.common.restrictions import Entry, State, keyed_hash
from facelatch_hub.credentials import credentials, learning
from facelatch_hub.doors import areas, doors
from facelatch_hub.models import (
    Account,
    Area,
    AuditEntry,
    Board,
    Card,
    Door,
    Erasure,
    Group,
    Listener,
    LostErasure,
    Person,
    Recipient,
    ReportSchedule,
    Restriction,
    Role,
    Site,
    SiteLockdown,
    Token,
)
from facelatch_hub.people import edits, people
from facelatch_hub.people.person_details import Details

AGAIN = "again, after a restore"
PEOPLE_AT_ONCE = 250
_PERIOD = TypeAdapter(Period)


@dataclass(frozen=True)
class Outcome:
    later_entries: int
    known_until: datetime | None  # None if the log is lost
    damaged_lines: int


def catch_up(*, apply: bool = True) -> Outcome:
    """Make the table and the file agree. What only the file has came after this database."""
    with changing(SYSTEM, Role.ADMINISTRATOR) as site:
        in_file, damaged = restrictions.in_file()
        in_table = set(Restriction.objects.values_list("pk", flat=True))
        for some in batches(in_table - {each.pk for each in in_file}, 5000):
            restrictions.append(Restriction.objects.filter(pk__in=some).order_by("time"))
        later = [each for each in in_file if each.pk not in in_table]
        as_of = _last_change()
        news = [each for each in later if not (each.inferred and each.time < as_of)]
        if apply:
            with restrictions.replaying():
                _replay(site, restrictions.latest(news))
        for each in later:
            each.replayed, each.state = True, each.state if apply else {}
        Restriction.objects.bulk_create(later, batch_size=500)
        if not (in_file or in_table):
            restrictions.note_all(_inferred(), inferred_at=as_of)
        elif not restrictions.file_is_current():
            restrictions.append([Restriction.objects.latest("time")])
    return Outcome(len(news), max((each.time for each in in_file), default=None), damaged)


def on_people(site: Site, states: Mapping[str, State]) -> None:
    """Within `changing` and `replaying`. Erasures wait for a review: see `erasures`."""
    formats, names = cards.site_formats(), dict(Group.objects.values_list("pk", "name"))
    for some in batches(states, PEOPLE_AT_ONCE):
        found = list(Person.objects.filter(pk__in=some).prefetch_related("groups", "card_rows"))
        narrowed = (_edit(each, states[str(each.pk)], names, formats) for each in found)
        edits.store(SYSTEM, site, narrowed, formats)
        for person in found:
            state = states[str(person.pk)]
            if state.get("looks_dropped"):
                learning.drop(SYSTEM, person.pk)
            if state.get("left"):
                people.leave(SYSTEM, person.pk)
            elif "pin" in state and state["pin"] != credentials.pin_reference(cards.pin_of(person)):
                credentials.set_pin(SYSTEM, person.pk, None)


def _replay(site: Site, latest: Mapping[str, Mapping[str, State]]) -> None:
    states = defaultdict[str, Mapping[str, State]](dict, latest)
    for door in Door.objects.filter(board__in=list(states["board"])):
        doors.retire(door)
    for group in Group.objects.filter(pk__in=list(states["group"])):
        _on_group(group, states["group"][str(group.pk)])
    on_people(site, states["person"])
    erasures.note_logged(states["person"])
    if LostErasure.objects.exists():  # no new door may be sent them
        Site.objects.update(restored=True)
    _on_site(site, states["site"].get("", {}))
    for door in Door.objects.filter(name__in=list(states["door"])):
        _on_door(door, states["door"][door.name])
    for area in Area.objects.filter(pk__in=list(states["area"])):
        _on_area(area, states["area"][str(area.pk)])
    _on_mail(states["mail"])
    for account in Account.objects.all():
        _on_account(account, states["account"].get(keyed_hash(account.username), {}))


def _edit(person: Person, state: State, names: Mapping[int, str], formats: Formats) -> edits.Edit:
    before = Details.of(person)
    values: dict[str, Any] = {
        key: getattr(before, key) and state.get(key, True) for key in ("enabled", "card_only")
    }
    period = person.period.narrowed(logged_period(state), timezone.localdate())
    values |= {"enabled": False} if period.fault() else period._asdict()
    if "groups" in state and before.groups:
        values["groups"] = _groups(person, state["groups"], names)
    if "hours" in state:
        values["hours"] = _hours(before.hours, state["hours"], values.get("groups", before.groups))
    if state.get("email", own := keyed_hash(before.email)) != own:  # it could fetch their link
        values["email"] = None
    lost = person.lost_cards
    if "lost_cards" in state:
        logged = edits.opened_cards(person, state["lost_cards"])
        ours = [card for card in person.cards if cards.alike(card, formats) & {*logged}]
        lost = [*lost, *ours, *(card for card in logged if not cards.holder(card, formats))]
    kept = [
        card
        for card in person.cards
        if card not in lost and ("cards" not in state or is_logged(card, state, formats))
    ]
    after = before.model_copy(update=values).with_cards(kept)
    return edits.Edit(person, before, after, detail=AGAIN, lost_cards=lost)


def _hours(own: Hours, logged: list[str] | None, group_names: Iterable[str]) -> Hours:
    """Without hours of their own they have their groups', which may be fewer or more."""
    usual = list(Group.objects.filter(name__in=group_names).values_list("hours", flat=True))
    had, last = (usual if hours is None else [hours] for hours in (own, logged))
    if all(hours_within(hours, outer) for hours in had for outer in last):
        return own
    return None if logged is None else tuple(logged)


def logged_period(state: State) -> Period:
    return _PERIOD.validate_python([state.get(key) for key in Period._fields])


def is_logged(card: str, state: State, formats: Formats) -> bool:
    """Whether it is among the cards that the log last gave that person."""
    return any(keyed_hash(form) in state.get("cards", ()) for form in cards.alike(card, formats))


def _groups(person: Person, logged: Mapping[str, str], names: Mapping[int, str]) -> tuple[str, ...]:
    """Someone who was moved is moved again. A restore may have given an id to another group."""
    theirs = {group.pk for group in person.groups.all()}
    kept = {pk for pk in theirs if str(pk) in logged}
    if kept != theirs:
        kept |= {pk for pk, name in names.items() if logged.get(str(pk)) == name}
    return tuple(sorted(names[pk] for pk in kept))


def _on_group(group: Group, state: State) -> None:
    if state.get("removed"):
        groups.remove(SYSTEM, group.name)
        return
    values: dict[str, Any] = {}
    if (listed := state.get("doors")) is not None:
        had = Door.objects.all() if group.all_doors else group.doors.all()
        values = {"all_doors": False, "doors": [door.name for door in had if door.name in listed]}
    if not hours_within(group.hours, state.get("hours")):
        values["hours"] = state["hours"]
    groups.change(SYSTEM, group.name, values)


def _on_site(site: Site, state: State) -> None:
    if state.get("lockdown"):
        SiteLockdown.objects.update(active=True)
    if "tokens" in state:
        Token.objects.exclude(sha256__in=state["tokens"]).delete()
    if "listeners" in state:
        Listener.objects.exclude(pk__in=state["listeners"]).delete()
    if stricter := _stricter(state, DEFAULTS | site.settings, DEFAULTS):
        policy.change_settings(SYSTEM, None, stricter)


def _on_door(door: Door, state: State) -> None:
    if state.get("lockdown"):
        lockdown.repeat(door)
    elif "lockdown" in state:
        Door.objects.filter(pk=door.pk).update(lockdown_known=True)
    unset = DEFAULTS | Site.objects.get().settings
    if stricter := _stricter(state, policy.settings_of(door), unset):
        policy.change_settings(SYSTEM, [door.name], stricter)


def _on_area(area: Area, state: State) -> None:
    stricter = {
        key: state[name]
        for key, name in areas.RULES.items()
        if not no_looser(name, getattr(area, key), state[name])
    }
    areas.change(SYSTEM, area.name, stricter)


def _stricter(state: State, now: Mapping[str, Any], unset: Mapping[str, Any]) -> State:
    """All that is not simply looser. An equal one may yet be stricter than a door's own config."""
    last = {
        key: unset[key] if state[key] is None else state[key] for key in state.keys() & DEFAULTS
    }
    return {
        key: state[key]
        for key, value in last.items()
        if no_looser(key, value, now[key]) or not no_looser(key, now[key], value)
    }


def _on_mail(states: Mapping[str, State]) -> None:
    """Alerts and reports tell who comes and goes, so whoever was taken off them stays off."""

    def gets(address: str, what: str) -> bool:
        return bool(states.get(keyed_hash(address.lower()), {}).get(what, True))

    for recipient in Recipient.objects.all():
        if not gets(recipient.address, "alerts"):
            recipient.delete()
    for each in ReportSchedule.objects.all():
        kept = [to for to in each.recipients if gets(to, f"schedule {each.pk}")]
        if each.recipients and not kept:
            each.delete()
        else:
            each.recipients = kept
            each.save(update_fields=["recipients"])


def _on_account(account: Account, state: State) -> None:
    role = Role(state.get("role", account.role))
    if not Actor("", role).may(Role(account.role)):
        account.role = role
    account.is_active &= state.get("active", True)
    if "password" in state:
        accounts.put_password_back(account, state["password"])
    if state.get("second_factor"):
        second_factor.put_back(account, state["second_factor"])
    account.save()


def _last_change() -> datetime:
    last = AuditEntry.objects.order_by("pk").values_list("time", flat=True).last()
    return last or timezone.now()


def _inferred() -> Iterator[Entry]:
    """The log's first entries, from how a hub stands that has kept none."""
    yield "site", "", {"lockdown": SiteLockdown.objects.get().active, **accounts.logged_tokens()}
    yield "site", "", {"listeners": list(Listener.objects.values_list("pk", flat=True))}
    for board in Board.objects.exclude(retired=None):
        yield "board", board.pk, {"revoked": True}
    for door in Door.objects.filter(lockdown=True):
        yield "door", door.name, {"lockdown": True}
    for account in Account.objects.all():
        state = accounts.logged(account) | second_factor.logged(account)
        yield "account", keyed_hash(account.username), state | accounts.logged_password(account)
    states = defaultdict[UUID, State](dict)
    losers = Card.objects.filter(status=Card.Status.LOST).values("person")
    for person in Person.objects.filter(Q(enabled=False) | Q(valid_until__isnull=False)):
        last_day = person.valid_until and person.valid_until.isoformat()
        states[person.pk] = {
            "enabled": person.enabled,
            "left": bool(person.left),
            "valid_until": last_day,
        }
    for person in Person.objects.filter(pk__in=losers):
        states[person.pk]["lost_cards"] = edits.sealed_cards(person)
    faces = AuditEntry.objects.filter(action="face_erased").values_list("person_id")
    for person_id, time in faces.annotate(Max("time")):
        states[person_id]["face_erased"] = time.isoformat()
    for each in Erasure.objects.all():
        states[each.person_id] = {"erased": [each.number_hash, each.name_hash]}
    for lost in LostErasure.objects.all():
        now = timezone.now().isoformat()
        states[lost.person_id] |= {"face_erased": now} if lost.face_only else {"erased": ["", ""]}
    yield from (("person", str(person_id), state) for person_id, state in states.items())

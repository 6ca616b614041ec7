"""Each door's settings and model: what the hub wants, and whether the door has it in force."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from pydantic import ConfigDict, field_validator

from facelatch.door.hours import among, minutes
from facelatch.door.rules import Rules
from facelatch.door.strictness import no_looser
from facelatch.fleet.limits import CREDENTIAL_KEYS, DEFAULTS
from facelatch.fleet.models import bundle, unbundle
from facelatch.messages.policy import Adjustments, ModelOffer, Policy
from facelatch.messages.sync import Heartbeat
from facelatch.model import Model
from facelatch_hub.access import groups
from facelatch_hub.assignments.assignments import wake
from facelatch_hub.boot import current
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import Actor, Changes, changing, differences
from facelatch_hub.common.validation import check_hours, checked
from facelatch_hub.config import known_zone
from facelatch_hub.doors import areas, doors
from facelatch_hub.models import AuditEntry, Board, Door, ModelRelease, Role, Site

Names = Collection[str] | None
"""Of doors. None is the whole site."""

UNCHOSEN_ZONE = "UTC"  # what `init` writes when given none: it must not move the doors' hours


@dataclass(frozen=True)
class SettingChange:
    door: str
    key: str
    old: Any
    new: Any

    @property
    def as_changes(self) -> Changes:
        return {self.key: ["the board's own" if v is None else v for v in (self.old, self.new)]}

    @property
    def old_text(self) -> str:
        return _text(self.old)

    @property
    def new_text(self) -> str:
        return _text(self.new)


@dataclass(frozen=True)
class Entrance:
    """What a door decides by: the hub's wishes, as far as its installer and its wiring allow."""

    rules: Rules
    has_reader: bool
    unlocked: int  # the `minutes` in which it stands open

    def is_unlocked(self, now: datetime | None) -> bool:
        return bool(now and among(self.unlocked, self.rules.local(now), self.rules.holidays))


class DoorSettings(Adjustments):
    model_config = ConfigDict(extra="forbid")

    @field_validator("timezone")
    @classmethod
    def _zone_exists(cls, name: str | None) -> str | None:
        return name and known_zone(name)


def offers() -> dict[str, ModelOffer]:
    return {
        each["id"]: ModelOffer(**each)
        for each in ModelRelease.objects.values("id", "sha256", "size")
    }


def policy_of(door: Door, site: Site, known: Mapping[str, ModelOffer]) -> Policy:
    model_id = door.model_id or site.model_id
    settings = door.inherited | site.settings | door.settings | areas.passback_rules(door)
    zone = current().config.timezone
    return Policy(
        lockdown=door.lockdown,
        settings=Adjustments.model_validate(settings),
        site_timezone=None if zone == UNCHOSEN_ZONE else zone,
        model=known[model_id] if model_id else None,
    )


def settings_of(door: Door) -> dict[str, Any]:
    """As the hub wants them, over what the door last said of its own config."""
    return _settings(door, Site.objects.get(), offers())


def rules_of(door: Door) -> Rules:
    return _rules(settings_of(door))


def entrances(door_ids: Collection[int] | None = None) -> dict[Door, Entrance]:
    """Of those in service, in order of name, and in a fixed number of queries."""
    site, known = Site.objects.get(), offers()
    chosen = _serving() if door_ids is None else _serving().filter(pk__in=door_ids)
    return {door: _entrance(door, site, known) for door in chosen}


def supposed_entrances(names: Names, values: Mapping[str, Any]) -> dict[Door, Entrance]:
    """As they would be after `change_settings`."""
    site, known, serving, given = Site.objects.get(), offers(), list(_serving()), _given(values)
    for holder in [site] if names is None else (door for door in serving if door.name in names):
        _lay_over(holder, given)
    return {door: _entrance(door, site, known) for door in serving}


def _serving() -> QuerySet[Door]:
    return Door.objects.exclude(board=None).select_related("board", "sides__inner").order_by("name")


def _entrance(door: Door, site: Site, known: Mapping[str, ModelOffer]) -> Entrance:
    """A door that has yet to report is taken to allow everything."""
    wanted, report = policy_of(door, site, known), door.board.latest if door.board else None
    values = _effective(wanted, report.own if report else Adjustments())
    if report is None:
        return Entrance(_rules(values), True, minutes(values["hold_open"]))
    own = _effective(Policy(), report.own)
    for key in CREDENTIAL_KEYS:
        declined = getattr(report.in_force, key) is None and report.policy == wanted
        may_loosen = not declined if report.allow_looser_mode is None else report.allow_looser_mode
        if not (may_loosen or no_looser(key, values[key], own[key])):
            values[key] = own[key]
    allowed = minutes(None if "hold_open" in report.allows else own["hold_open"])
    return Entrance(
        _rules(values | {"allow_card_only": report.allow_card_only}),
        bool(report.status.card_formats) if report.has_reader is None else report.has_reader,
        minutes(values["hold_open"]) & allowed,
    )


def _settings(door: Door, site: Site, known: Mapping[str, ModelOffer]) -> dict[str, Any]:
    report = door.board.latest if door.board else None
    return _effective(policy_of(door, site, known), report.own if report else Adjustments())


def _rules(values: dict[str, Any]) -> Rules:
    values = values | {"timezone": values["timezone"] or current().config.timezone}
    return Rules.model_validate({key: values[key] for key in values.keys() & Rules.model_fields})


def unmet(wanted: Policy, report: Heartbeat) -> list[str]:
    """The keys of whatever is in force at the door other than as wanted."""
    values = _effective(wanted, report.own)
    keys = [key for key, value in report.in_force if value != values[key]]
    model_id = wanted.model.id if wanted.model else report.own_model
    return keys if report.status.model == model_id else [*keys, "model"]


def narrowed(report: Heartbeat, wanted: Policy, *, may_lift: bool = False) -> Policy:
    """The door's policy, with just those of the hub's wishes that admit no more."""
    old, new = _effective(report.policy, report.own), _effective(wanted, report.own)
    taken = {key: value for key, value in wanted.settings if no_looser(key, new[key], old[key])}
    same_zone = old["timezone"] == new["timezone"]
    return Policy(
        lockdown=wanted.lockdown or (report.policy.lockdown and not may_lift),
        settings=report.policy.settings.model_copy(update=taken),
        site_timezone=(wanted if same_zone else report.policy).site_timezone,
        model=report.policy.model,
    )


def held_back(
    board: Board, report: Heartbeat, site: Site, known: Mapping[str, ModelOffer]
) -> list[SettingChange]:
    """What approving a door under review would change."""
    wanted = policy_of(board.door, site, known)
    old, new = _effective(narrowed(report, wanted), report.own), _effective(wanted, report.own)
    old["model"] = report.policy.model.id if report.policy.model else report.own_model
    new["model"] = wanted.model.id if wanted.model else report.own_model
    changes = differences(old, new).items()
    return [SettingChange(board.door.name, key, *values) for key, values in changes]


def learn_own_settings(door: Door, stated: Mapping[str, Any]) -> None:
    """Within `changing`. What a board's config now says itself is that config's to change."""
    left = {key: value for key, value in door.inherited.items() if stated.get(key) != value}
    if left != door.inherited:
        door.inherited = left
        wake(Door.objects.filter(pk=door.pk), inherited=left)


def doors_of(group_name: str) -> list[str]:
    group = groups.get(group_name)
    chosen = Door.objects.all() if group.all_doors else group.doors.all()
    return list(chosen.values_list("name", flat=True))


def change_settings(actor: Actor, names: Names, values: Mapping[str, Any]) -> None:
    """`values` are keys of `DoorSettings`. None unsets one; a key not given stays as it is."""
    with changing(actor, Role.ADMINISTRATOR) as site:
        given, chosen = _given(values), doors.chosen(names)
        entries, logged = [], list[restrictions.Entry]()
        for holder in [site] if names is None else list(chosen):
            door = holder if isinstance(holder, Door) else None
            before = (door.inherited if door else {}) | holder.settings
            check_hours(given.get("hold_open"), before.get("hold_open"), "hold_open")
            _lay_over(holder, given)
            holder.save(update_fields=["settings", "inherited"] if door else ["settings"])
            after = (door.inherited if door else {}) | holder.settings
            if changes := differences(before, after):
                entry = {"action": "settings_changed", "door": door, "changes": changes}
                entries.append(AuditEntry(actor=actor.name, **entry))
                state = {key: after.get(key) for key in changes}
                logged.append(("door", door.name, state) if door else ("site", "", state))
        AuditEntry.objects.bulk_create(entries)
        restrictions.note_all(logged)
        wake(chosen)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return checked(DoorSettings, values).model_dump(mode="json", exclude_unset=True)


def _lay_over(holder: Site | Door, given: Mapping[str, Any]) -> None:
    merged = {**holder.settings, **given}
    holder.settings = {key: value for key, value in merged.items() if value is not None}
    if isinstance(holder, Door):
        holder.inherited = {k: v for k, v in holder.inherited.items() if k not in given}


def roll_out(actor: Actor, names: Names, folder: Path | None) -> str | None:
    """Returns the model's id. Without a folder, doors go back to the site's model, or their own."""
    actor.require(Role.ADMINISTRATOR)
    model_id, data = (Model.load(folder).id, bundle(folder)) if folder else (None, b"")
    with changing(actor, Role.ADMINISTRATOR) as site:
        chosen = doors.chosen(names)
        if model_id and not ModelRelease.objects.filter(pk=model_id).exists():
            digest = hashlib.sha256(data).hexdigest()
            ModelRelease.objects.create(id=model_id, sha256=digest, size=len(data), bundle=data)
        if names is None:
            site.model_id = model_id
            site.save(update_fields=["model"])
        chosen.update(model=None if names is None else model_id)
        where = "all doors" if names is None else ", ".join(names)
        actor.record("model_rolled_out", f"{model_id or 'the default model'} to {where}")
        wake(chosen)
    return model_id


def site_model() -> Model:
    """The one with which the hub enrols, and makes the templates that it sends."""
    model_id = Site.objects.get().model_id
    if model_id is None:
        return Model.load()
    folder = current().home.folder / "models" / model_id
    unbundle(bytes(ModelRelease.objects.get(pk=model_id).bundle), folder)
    return Model.load(folder)


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return "; ".join(map(str, value)) or "none"
    return "the board's own" if value is None else str(value)


def _effective(policy: Policy, own: Adjustments) -> dict[str, Any]:
    """Every setting, as a door with that config would have it if it had no limits."""
    layers = (each.model_dump(exclude_none=True) for each in (own, policy.settings))
    values = DEFAULTS | {"timezone": policy.site_timezone}
    for layer in layers:
        values |= layer
    return values

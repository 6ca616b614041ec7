"""Lockdown, settings and the model: state that a door catches up with whenever it returns."""

import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from pydantic import ConfigDict, field_validator

from facelatch.fleet.models import bundle, unbundle
from facelatch.messages.sync import Adjustments, ModelOffer, Policy
from facelatch.model import Model
from facelatch_hub.boot import current
from facelatch_hub.config import known_zone
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Door, ModelRelease, Role, Site
from facelatch_hub.services import doors, groups
from facelatch_hub.services.acting import Actor, changing
from facelatch_hub.services.checking import checked
from facelatch_hub.services.placing import wake

Names = Collection[str] | None
"""Of doors. None is the whole site."""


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
    return Policy(
        lockdown=door.lockdown,
        settings=Adjustments.model_validate(site.settings | door.settings),
        model=known[model_id] if model_id else None,
    )


def doors_of(group_name: str) -> list[str]:
    group = groups.get(group_name)
    chosen = Door.objects.all() if group.all_doors else group.doors.all()
    return list(chosen.values_list("name", flat=True))


def set_lockdown(actor: Actor, names: Names, active: bool) -> list[Door]:
    """Returns the doors concerned. For a group, pass `doors_of(group)`."""
    with changing(actor, Role.OPERATOR) as site:
        chosen = _chosen(names)
        for door in chosen.exclude(lockdown=active):
            actor.record("lockdown" if active else "lockdown_lifted", door=door)
        chosen.update(lockdown=active)
        wake(site, chosen)
        return list(chosen)


def change_settings(actor: Actor, names: Names, values: Mapping[str, Any]) -> None:
    """`values` are keys of `DoorSettings`. None unsets one; a key not given stays as it is."""
    with changing(actor, Role.ADMINISTRATOR) as site:
        given = checked(DoorSettings, values).model_dump(mode="json", exclude_unset=True)
        chosen = _chosen(names)
        for holder in [site] if names is None else list(chosen):
            merged = holder.settings | given
            holder.settings = {key: value for key, value in merged.items() if value is not None}
            holder.save(update_fields=["settings"])
            told = ", ".join(f"{key} = {value}" for key, value in given.items())
            actor.record(
                "settings_changed", told, door=holder if isinstance(holder, Door) else None
            )
        wake(site, chosen)


def roll_out(actor: Actor, names: Names, folder: Path | None) -> str | None:
    """Returns the model's id. Without a folder, doors go back to the site's model, or their own."""
    actor.require(Role.ADMINISTRATOR)
    model_id, data = (Model.load(folder).id, bundle(folder)) if folder else (None, b"")
    with changing(actor, Role.ADMINISTRATOR) as site:
        chosen = _chosen(names)
        if model_id and not ModelRelease.objects.filter(pk=model_id).exists():
            digest = hashlib.sha256(data).hexdigest()
            ModelRelease.objects.create(id=model_id, sha256=digest, size=len(data), bundle=data)
        if names is None:
            site.model_id = model_id
            site.save(update_fields=["model"])
        chosen.update(model=None if names is None else model_id)
        where = "all doors" if names is None else ", ".join(names)
        actor.record("model_rolled_out", f"{model_id or 'the default model'} to {where}")
        wake(site, chosen)
    return model_id


def site_model() -> Model:
    """The one with which the hub enrols, and makes the signatures that it sends."""
    model_id = Site.objects.get().model_id
    if model_id is None:
        return Model.load()
    folder = current().home.folder / "models" / model_id
    unbundle(bytes(ModelRelease.objects.get(pk=model_id).bundle), folder)
    return Model.load(folder)


def _chosen(names: Names) -> QuerySet[Door]:
    if names is None:
        return Door.objects.order_by("name")
    if not names:
        raise Invalid("that names no door")
    return Door.objects.filter(pk__in=[doors.get(name).pk for name in names]).order_by("name")

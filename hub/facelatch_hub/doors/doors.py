"""Adding, replacing and revoking doors, and letting other programs listen to them."""

from collections.abc import Collection
from datetime import timedelta
from typing import Annotated

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field, field_validator

from facelatch.config import DoorSettings, read_text
from facelatch.door.settings import Settings
from facelatch.fleet.seal import SecretKeys
from facelatch.messages.sync import FIRST_ID
from facelatch.messages.upkeep import Invitation
from facelatch_hub.assignments.assignments import note_new_rights, wake
from facelatch_hub.boot import current
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.common.validation import Name, Note, checked, storable
from facelatch_hub.doors import board_replacement, broker_files
from facelatch_hub.errors import HubError, Invalid, NotFound
from facelatch_hub.models import Board, Command, Door, Listener, Look, Role, Site, SiteLockdown

INVITED_DAYS = 7
LISTENER_DAYS = 3650


class Login(Settings):
    """For a site's own broker that takes passwords instead of the hub's certificates."""

    username: Name
    password: str = Field(min_length=1, max_length=1000, repr=False)


class _Named(Settings):
    name: str
    description: Annotated[Note, Field(max_length=200)] = ""

    @field_validator("name")
    @classmethod
    def _a_door_would_take_it(cls, name: str) -> str:
        try:
            return DoorSettings(id=name).id
        except ValueError:
            raise ValueError("use 1 to 64 of a-z, A-Z, 0-9, - and _") from None


def get(name: str) -> Door:
    if door := Door.objects.select_related("board").filter(name=storable(name)).first():
        return door
    raise NotFound(f"there is no door called {name}")


def chosen(names: Collection[str] | None) -> QuerySet[Door]:
    """None is all of them."""
    if names is None:
        return Door.objects.order_by("name")
    if not names:
        raise Invalid("that names no door")
    found = Door.objects.filter(name__in=[storable(name) for name in names]).order_by("name")
    for name in set(names).difference(found.values_list("name", flat=True)):
        get(name)  # which says that there is none
    return found


def add(actor: Actor, name: str, description: str = "", login: Login | None = None) -> Invitation:
    """The invitation is not kept: save its `model_dump_json()` for `facelatch join`."""
    with changing(actor, Role.ADMINISTRATOR) as site:
        named = checked(_Named, {"name": name, "description": description})
        if Door.objects.filter(name__iexact=name).exists():
            raise Invalid(f"there is already a door called {name}: replace its board", "name")
        lockdown = SiteLockdown.objects.select_for_update().get().active
        door = Door.objects.create(**named.model_dump(), lockdown=lockdown)
        note_new_rights(site)
        actor.record("door_added", door=door)
        return _invite(site, door, login, site.version)


def replace(
    actor: Actor, name: str, login: Login | None = None, *, as_reported: bool = False
) -> Invitation:
    """A new board under the same name, with its history and policy. The old one is dismissed."""
    with changing(actor, Role.ADMINISTRATOR) as site:
        door = get(name)
        # It may be the same computer again, which has yet to follow what the old one had not.
        confirmed = door.board.confirmed_version if door.board else 0
        if as_reported:
            board_replacement.accept(actor, door)
        retire(door)
        actor.record("door_replaced", door=door)
        return _invite(site, door, login, confirmed)


def revoke(actor: Actor, name: str) -> None:
    """The broker and the hub stop hearing it, and it erases its people if it is still listening."""
    with changing(actor, Role.ADMINISTRATOR):
        door = get(name)
        if door.board is None:
            raise HubError(f"{name} is already revoked")
        retire(door)
        end_site_lockdown_if_lifted()
        actor.record("door_revoked", door=door)


def end_site_lockdown_if_lifted() -> None:
    """Door by door. No page shows a revoked door's lockdown, so that one does not count."""
    serving = Door.objects.exclude(board=None)
    lifted = serving.exists() and not serving.filter(lockdown=True).exists()
    if lifted and SiteLockdown.objects.filter(active=True).update(active=False):
        Door.objects.filter(board=None).update(lockdown=False)
        restrictions.note("site", "", lockdown=False)


def describe(actor: Actor, name: str, description: str) -> Door:
    with changing(actor, Role.ADMINISTRATOR):
        door = get(name)
        door.description = checked(_Named, {"name": name, "description": description}).description
        door.save(update_fields=["description"])
        actor.record("door_described", door.description, door=door)
    return door


def add_listener(actor: Actor, name: str) -> str:
    """Returns its certificate and key as PEM. They are not kept."""
    with changing(actor, Role.ADMINISTRATOR):
        if Listener.objects.filter(name=checked(_Named, {"name": name}).name).exists():
            raise Invalid(f"there is already a listener called {name}", "name")
        listener = Listener.objects.create(name=name)
        actor.record("listener_added", name)
        transaction.on_commit(broker_files.write_acl)
        return current().keys.authority.identity(listener.username, LISTENER_DAYS)


def revoke_listener(actor: Actor, name: str) -> None:
    with changing(actor, Role.ADMINISTRATOR):
        if not Listener.objects.filter(name=storable(name)).delete()[0]:
            raise NotFound(f"there is no listener called {name}")
        actor.record("listener_revoked", name)
        restrictions.note("site", "", listeners=list(Listener.objects.values_list("pk", flat=True)))
        transaction.on_commit(broker_files.write_acl)


def retire(door: Door) -> None:
    """Within `changing`. What its config said is kept for its successor."""
    if door.board:
        door.inherited = (door.board.trusted_settings or {}) | door.inherited
    if door.board_id:
        restrictions.note("board", door.board_id, revoked=True)
    Board.objects.filter(door=door, retired=None).update(retired=timezone.now(), connected=False)
    door.commands.filter(state=Command.State.WAITING).update(state=Command.State.EXPIRED)
    door.discrepancies.filter(handover=None).delete()
    Look.objects.filter(door=door).delete()  # a stolen board could have made them up
    door.board = None
    door.save(update_fields=["board", "inherited"])
    transaction.on_commit(broker_files.write_acl)


def _invite(site: Site, door: Door, login: Login | None, confirmed_version: int) -> Invitation:
    hub, secret = current(), SecretKeys.new()
    broker = hub.config.broker
    if login and broker.managed:
        raise Invalid("the hub's own broker takes certificates, not passwords", "username")
    if broker.username and not login:
        raise Invalid("this site's broker takes passwords: give the door's own", "username")
    door.board = board = Board.objects.create(
        door=door,
        invitation_key=secret.public.signing,
        invited_until=timezone.now() + timedelta(INVITED_DAYS),
        # It may bring people of its own. If it turns out not to, nobody is asked.
        review=Board.Review.RESTORED if site.restored else Board.Review.JOINED,
        audit_after=FIRST_ID,
        confirmed_version=confirmed_version,
    )
    door.save(update_fields=["board"])
    wake(Door.objects.filter(pk=door.pk), version=site.version)
    transaction.on_commit(broker_files.write_acl)
    trusted = read_text(broker.ca_file) if broker.ca_file else None
    by_certificate = broker.as_doors_see_it().tls and not login
    return Invitation(
        door=door.name,
        board=board.id,
        hub=hub.keys.letters.public,
        secret=secret.signing,
        expires=board.invited_until,
        url=broker.url,
        version=broker.version,
        broker_authority=hub.keys.authority.pem if broker.managed else trusted,
        # Short-lived, so that the door's first act is to replace it with a key of its own.
        identity=hub.keys.authority.identity(board.invited_username, 2 * INVITED_DAYS)
        if by_certificate
        else None,
        setup=board_replacement.setup_for(door),
        **(login.model_dump() if login else {}),
    )

"""Joining a hub, and leaving it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from facelatch.config import open_home, parse_config, read_text
from facelatch.control.gallery_writer import GalleryWriter
from facelatch.control.local_socket import NotRunning, call
from facelatch.control.requests import GetStatus
from facelatch.door.flags import Flag
from facelatch.door.lockdown import remember_lockdown
from facelatch.errors import FacelatchError
from facelatch.fleet.certificate import identity_file
from facelatch.fleet.membership import Membership
from facelatch.fleet.models import drop_models
from facelatch.fleet.seal import SecretKeys
from facelatch.gallery.replica import Replica, SyncState
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.messages.upkeep import Invitation

HOME_WAIT_S = 30
AUTHORITY_FILE, PASSWORD_FILE = "hub-authority.pem", "hub-password"
KEPT_OF_MQTT = ("home_assistant", "discovery_prefix")


class JoinError(FacelatchError):
    pass


def read_invitation(path: Path) -> Invitation:
    try:
        return Invitation.model_validate_json(read_text(path))
    except ValidationError:
        raise JoinError(f"{path} is damaged, or no file from `facelatch-hub add-door`") from None


def refuse_expired(invitation: Invitation) -> None:
    if datetime.now(timezone.utc) > invitation.expires:
        raise JoinError(
            f"that file ended on {invitation.expires:%F}: make another with "
            f"`facelatch-hub replace-door {invitation.door}`, or set this board's clock"
        )


def join(home: Home, invitation: Invitation, new_config: str | None = None) -> None:
    """The door takes the invitation's name and broker. Its people stay until the hub has a say.

    `new_config` takes the place of the home's in the same step.
    """
    home = open_home(home.folder)[0]
    joined = Membership.read(home)
    if joined and joined.board == invitation.board:
        raise JoinError(f"this door has already joined with that file, as {joined.door}")
    refuse_expired(invitation)
    files = {
        AUTHORITY_FILE: invitation.broker_authority,
        identity_file(home).name: invitation.identity,
        PASSWORD_FILE: invitation.password,
        home.config.name: _joined_config(home, invitation, new_config),
    }
    with _alone(home):
        home.key()
        _finish_dismissal(home)
        for name, text in files.items():
            _write(home, name, text)
        Membership(
            door=invitation.door,
            board=invitation.board,
            hub=invitation.hub,
            keys=SecretKeys.new(),
            invitation=invitation.secret,
        ).save(home)


def leave(home: Home, *, keep_people: bool) -> None:
    """The door stands alone again, with its own model and settings, and no broker."""
    home = open_home(home.folder)[0]
    if not home.membership.exists():
        raise JoinError("this door has joined no hub")
    config = _config(home)
    config.pop("mqtt", None)
    with _alone(home), closing(Gallery.open(home)) as gallery:
        behind = [Flag(home, "dismissed"), Flag(home, "outdated")]
        if keep_people and any(flag.is_set() for flag in behind):
            raise JoinError("the hub has taken away some of these people: they cannot be kept")
        Replica(gallery).reset(SyncState(), keep_people=keep_people)
        with closing(Journal.open(home, "")) as journal:
            GalleryWriter(gallery, journal, lambda _: None).forget_removed()
        for flag in behind:
            flag.clear()
        remember_lockdown(home, False, by="hub")
        home.recognition.unlink(missing_ok=True)
        drop_models(home, keep=())
        home.membership.unlink()
        _write(home, home.config.name, config.as_string())
        for name in (AUTHORITY_FILE, PASSWORD_FILE, identity_file(home).name):
            _write(home, name, None)


def _finish_dismissal(home: Home) -> None:
    """One that a full disk cut short."""
    if (flag := Flag(home, "dismissed")).is_set():
        with closing(Gallery.open(home)) as gallery:
            replica = Replica(gallery)
            replica.reset(replica.state, keep_people=False)
        flag.clear()


def _config(home: Home) -> Any:
    return tomlkit.parse(read_text(home.config) if home.config.exists() else "")


def _joined_config(home: Home, invitation: Invitation, new_config: str | None) -> str:
    """Comments and all other keys stay as they are."""
    config = _config(home) if new_config is None else tomlkit.parse(new_config)
    kept = {key: value for key, value in config.get("mqtt", {}).items() if key in KEPT_OF_MQTT}
    mqtt = {
        "url": invitation.url,
        "version": invitation.version,
        "ca_file": invitation.broker_authority and AUTHORITY_FILE,
        "cert_file": invitation.identity and identity_file(home).name,
        "username": invitation.username,
        "password_file": invitation.password and PASSWORD_FILE,
    }
    config.setdefault("door", {})["id"] = invitation.door
    config["mqtt"] = {key: value for key, value in mqtt.items() if value} | kept
    config.setdefault("hub", {"allow_unlock": False, "allow_hold_open": False})
    text: str = config.as_string()
    parse_config(text, home)
    return text


def _write(home: Home, name: str, text: str | None) -> None:
    if text is None:
        (home.folder / name).unlink(missing_ok=True)
        return
    secret = name in (PASSWORD_FILE, identity_file(home).name)
    home.write_secret(home.folder / name, text, None if secret else "none")


@contextmanager
def _alone(home: Home) -> Iterator[None]:
    with suppress(NotRunning):
        call(home, GetStatus())
        raise JoinError("the door is running: stop it first, with `systemctl stop facelatch`")
    with home.locked(HOME_WAIT_S):
        yield

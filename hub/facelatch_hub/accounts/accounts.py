"""Accounts for people and tokens for programs. There is no default one of either."""

import hashlib
import secrets
from typing import Annotated

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from pydantic import AfterValidator, Field

from facelatch.door.settings import Settings
from facelatch_hub.boot import current
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import Actor, changing, differences
from facelatch_hub.common.validation import checked, storable
from facelatch_hub.errors import HubError, Invalid, NotFound
from facelatch_hub.models import Account, Role, Token


def _plain(name: str) -> str:
    if not all(sign.isalnum() or sign in "._@+-" for sign in name):
        raise ValueError("use letters, digits and . _ @ + - alone")
    return Account.normalize_username(name)


class _Holder(Settings):
    name: Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_plain)]
    role: Role


def get(username: str) -> Account:
    if account := Account.objects.filter(username=storable(username)).first():
        return account
    raise NotFound(f"there is no account called {username}")


def add(actor: Actor, username: str, role: str, password: str | None) -> Account:
    """Without a password, nobody can log in to it until one is set."""
    with changing(actor, Role.ADMINISTRATOR):
        holder = checked(_Holder, {"name": username, "role": role})
        if Account.objects.filter(username__iexact=holder.name).exists():
            raise Invalid(f"there is already an account called {username}", "name")
        account = Account(username=holder.name, role=holder.role)
        _set_password(account, password)
        actor.record("account_added", f"{holder.name}: {holder.role.value}")
    return account


def change(
    actor: Actor, username: str, role: str | None = None, active: bool | None = None
) -> Account:
    with changing(actor, Role.ADMINISTRATOR):
        account = get(username)
        before = logged(account)
        account.role = checked(_Holder, {"name": username, "role": role or account.role}).role.value
        account.is_active = account.is_active if active is None else active
        if before["active"] and not account.is_active:
            _end_log_ins(account)
        account.save()
        in_charge = {"role": Role.ADMINISTRATOR, "active": True}
        if before == in_charge != logged(account):
            others = Account.objects.filter(role=Role.ADMINISTRATOR, is_active=True)
            if not any(each.has_usable_password() for each in others):
                raise HubError(
                    f"{username} is the last administrator: add another, and wait until they "
                    "have chosen a password"
                )
        if changes := differences(before, logged(account)):
            actor.record("account_changed", username, changes=changes)
            restrictions.note("account", restrictions.keyed_hash(username), **logged(account))
    return account


def set_password(actor: Actor, username: str, password: str | None) -> Account:
    """Anyone may set their own. None leaves the account without one, which ends its sessions."""
    with changing(actor, Role.VIEWER if actor.name == username else Role.ADMINISTRATOR):
        account = get(username)
        _set_password(account, password)
        action = "password_reset" if password is None else "password_set"
        actor.record(action, username)
        restrictions.note("account", restrictions.keyed_hash(username), **logged_password(account))
    return account


def logged_password(account: Account) -> restrictions.State:
    """Its hash is encrypted, since the log keeps every earlier one too."""
    return {"password": current().keys.encrypt(account.password.encode(), "password").hex()}


def put_password_back(account: Account, logged: str) -> None:
    """After a restore, so that one that was given up opens nothing. The caller saves."""
    account.password = current().keys.decrypt(bytes.fromhex(logged), "password").decode()


def add_token(actor: Actor, name: str, role: str) -> str:
    """Returns the secret, which is not kept."""
    with changing(actor, Role.ADMINISTRATOR):
        holder, secret = checked(_Holder, {"name": name, "role": role}), secrets.token_urlsafe(32)
        if Token.objects.filter(name=holder.name).exists():
            raise Invalid(f"there is already a token called {name}", "name")
        Token.objects.create(name=holder.name, role=holder.role, sha256=_hashed(f"fl_{secret}"))
        actor.record("token_added", f"{holder.name}: {holder.role.value}")
    return f"fl_{secret}"


def revoke_token(actor: Actor, name: str) -> None:
    with changing(actor, Role.ADMINISTRATOR):
        if not Token.objects.filter(name=storable(name)).delete()[0]:
            raise NotFound(f"there is no token called {name}")
        actor.record("token_revoked", name)
        restrictions.note("site", "", **logged_tokens())


def logged_tokens() -> restrictions.State:
    return {"tokens": list(Token.objects.values_list("sha256", flat=True))}


def bearer_of(secret: str) -> Actor | None:
    token = Token.objects.filter(sha256=_hashed(secret)).first()
    return Actor(f"token:{token.name}", Role(token.role)) if token else None


def _end_log_ins(account: Account) -> None:
    """For good, so that switching the account on again revives neither a session nor a link."""
    for session in Session.objects.iterator():
        if session.get_decoded().get(SESSION_KEY) == str(account.pk):
            session.delete()
    if not account.has_usable_password():
        account.set_unusable_password()  # a new random one, on which a link's token depends


def logged(account: Account) -> restrictions.State:
    return {"role": account.role, "active": account.is_active}


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _set_password(account: Account, password: str | None) -> None:
    try:
        if password is not None:
            if len(password) > 2 * len("".join(password.split())):
                raise ValidationError("This password is mostly spaces.")
            validate_password(password, account)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), "password") from None
    account.set_password(password)
    account.save()

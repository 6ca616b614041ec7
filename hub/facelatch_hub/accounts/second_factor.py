"""A second factor for log-ins: an authenticator app's codes, and recovery codes in its place.

django-otp checks the app's codes. It would store recovery codes unhashed, so those are kept here.
"""

import base64
import hashlib
import secrets

from django.db import transaction

from facelatch_hub.accounts import accounts
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Account, Role, SecondFactor

RECOVERY_CODES = 10


def new_secret() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


def link(account: Account, secret: str) -> str:
    """What the app reads from a QR code."""
    return str(SecondFactor.new(account, secret).config_url)


def turn_on(actor: Actor, secret: str, code: str) -> list[str]:
    """For the actor's own account. Returns the recovery codes, which are not kept."""
    with changing(actor, Role.VIEWER):
        account = accounts.get(actor.name)
        if account.second_factor:
            raise Invalid("it is on already: turn it off first")
        if not SecondFactor.new(account, secret).verify_token(_plain(code)):  # which saves it
            raise Invalid("that is not the code that the app shows now", "code")
        codes = ["-".join(secrets.token_hex(2) for _ in range(5)) for _ in range(RECOVERY_CODES)]
        account.recovery_codes = list(map(_hashed, codes))
        account.save()
        actor.record("second_factor_added", account.username)
        _log(account)
    return codes


def turn_off(actor: Actor, username: str) -> None:
    with changing(actor, Role.VIEWER if actor.name == username else Role.ADMINISTRATOR):
        account = accounts.get(username)
        if app := account.second_factor:
            app.delete()
            account.recovery_codes = []
            account.save()
            actor.record("second_factor_removed", username)
            _log(account)


def accepts(account: Account, code: str) -> bool:
    """Each code works once. An account with no second factor needs none."""
    with transaction.atomic():
        account = Account.objects.select_for_update().get(pk=account.pk)
        if (app := account.second_factor) is None:
            return True
        if _hashed(code) not in account.recovery_codes:
            return bool(code and app.verify_token(_plain(code)))
        account.recovery_codes.remove(_hashed(code))
        account.save(update_fields=["recovery_codes"])
        app.throttle_reset()
        Actor.of(account).record("recovery_code_used", account.username)
        _log(account)
    return True


def logged(account: Account) -> restrictions.State:
    """The key is encrypted, and the codes are hashed."""
    app = account.second_factor
    return {"second_factor": app and {"key": app.key, "codes": account.recovery_codes}}


def put_back(account: Account, state: restrictions.State) -> None:
    """After a restore, from `logged`. The caller saves the account."""
    SecondFactor.objects.update_or_create(user=account, defaults={"key": state["key"]})
    account.recovery_codes = state["codes"]


def _log(account: Account) -> None:
    restrictions.note("account", restrictions.keyed_hash(account.username), **logged(account))


def _plain(code: str) -> str:
    return "".join(filter(str.isalnum, code.lower()))


def _hashed(code: str) -> str:
    return hashlib.sha256(_plain(code).encode()).hexdigest()

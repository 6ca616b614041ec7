"""A second factor for log-ins: an authenticator app's codes, and recovery codes in its place."""

import hashlib
import secrets

import pyotp
from django.db import transaction
from django.utils import timezone

from facelatch_hub.accounts import accounts
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Account, Role

RECOVERY_CODES = 10
STEPS_OF_GRACE = 1  # either way, for a phone whose clock is a little off


def new_secret() -> str:
    return pyotp.random_base32()


def link(account: Account, secret: str) -> str:
    """What the app reads from a QR code."""
    return pyotp.TOTP(secret).provisioning_uri(account.username, issuer_name="Facelatch")


def turn_on(actor: Actor, secret: str, code: str) -> list[str]:
    """For the actor's own account. Returns the recovery codes, which are not kept."""
    with changing(actor, Role.VIEWER):
        account = accounts.get(actor.name)
        if account.second_factor:
            raise Invalid("it is on already: turn it off first")
        if (step := _step_of(secret, code)) is None:
            raise Invalid("that is not the code that the app shows now", "code")
        codes = ["-".join(secrets.token_hex(2) for _ in range(5)) for _ in range(RECOVERY_CODES)]
        account.second_factor = current().keys.encrypt(secret.encode(), _label(account))
        account.last_code_step, account.recovery_codes = step, list(map(_hashed, codes))
        account.save()
        actor.record("second_factor_added", account.username)
    return codes


def turn_off(actor: Actor, username: str) -> None:
    with changing(actor, Role.VIEWER if actor.name == username else Role.ADMINISTRATOR):
        if (account := accounts.get(username)).second_factor:
            account.second_factor, account.recovery_codes = None, []
            account.save()
            actor.record("second_factor_removed", username)


def accepts(account: Account, code: str) -> bool:
    """Each code works once. An account with no second factor needs none."""
    with transaction.atomic():
        account = Account.objects.select_for_update().get(pk=account.pk)
        if not account.second_factor:
            return True
        if _hashed(code) in account.recovery_codes:
            account.recovery_codes.remove(_hashed(code))
            Actor.of(account).record("recovery_code_used", account.username)
        else:
            secret = current().keys.decrypt(account.second_factor, _label(account)).decode()
            if (step := _step_of(secret, code)) is None or step <= account.last_code_step:
                return False
            account.last_code_step = step
        account.save(update_fields=["recovery_codes", "last_code_step"])
    return True


def _step_of(secret: str, code: str) -> int | None:
    app = pyotp.TOTP(secret)
    now = app.timecode(timezone.now())
    steps = range(now - STEPS_OF_GRACE, now + STEPS_OF_GRACE + 1)
    typed = _plain(code).encode()
    return next(
        (n for n in steps if secrets.compare_digest(app.generate_otp(n).encode(), typed)), None
    )


def _plain(code: str) -> str:
    return "".join(filter(str.isalnum, code.lower()))


def _hashed(code: str) -> str:
    return hashlib.sha256(_plain(code).encode()).hexdigest()


def _label(account: Account) -> str:
    return f"second factor of {account.username}"

"""Who may use the hub, and what they did."""

import base64

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django_otp.plugins.otp_totp.models import TOTPDevice

from facelatch_hub.boot import current


class Role(models.TextChoices):
    """Each may do all that the ones before it may. An auditor is a viewer who reads the audit."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMINISTRATOR = "administrator"
    AUDITOR = "auditor"


class Account(AbstractBaseUser):
    username = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=16, choices=Role)
    is_active = models.BooleanField(default=True)
    recovery_codes = models.JSONField(default=list)  # hashed

    objects = BaseUserManager()

    USERNAME_FIELD = "username"

    @property
    def second_factor(self) -> "SecondFactor | None":
        found: SecondFactor | None = SecondFactor.objects.filter(user=self).first()
        return found


class SecondFactor(TOTPDevice):  # type: ignore[misc]
    """django-otp's authenticator app, whose `key` is kept encrypted."""

    class Meta:
        proxy = True

    @classmethod
    def new(cls, account: Account, secret: str) -> "SecondFactor":
        """`secret` is in base 32, as the app takes it. Nothing is saved."""
        stored = current().keys.encrypt(secret.encode(), _label(account))
        return cls(user=account, key=base64.b64encode(stored).decode())

    @property
    def bin_key(self) -> bytes:
        secret = current().keys.decrypt(base64.b64decode(self.key), _label(self.user))
        return base64.b32decode(secret)


def _label(account: Account) -> str:
    return f"second factor of {account.username}"


class Token(models.Model):
    """For the REST API. Only a hash of the secret is kept."""

    name = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=16, choices=Role)
    sha256 = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(default=timezone.now)


class AuditEntry(models.Model):
    """Only `changes` may hold a person's name, number or card, and erasing them removes those."""

    time = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=100)
    action = models.CharField(max_length=40)
    detail = models.TextField(default="")
    changes = models.JSONField(default=dict)  # {key: [old, new]}
    door = models.ForeignKey("hub.Door", models.PROTECT, null=True, related_name="+")
    person = models.ForeignKey(
        "hub.Person", models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )

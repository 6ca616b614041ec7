"""Who may use the hub, and what they did."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone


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
    second_factor = models.BinaryField(null=True)  # the authenticator app's secret, encrypted
    last_code_step = models.BigIntegerField(default=0)  # so that no code is taken twice
    recovery_codes = models.JSONField(default=list)  # hashed

    objects = BaseUserManager()

    USERNAME_FIELD = "username"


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

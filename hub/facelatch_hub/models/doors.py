"""The site, its doors, and the computer in each."""

import secrets
from datetime import timedelta

from django.db import models
from django.utils import timezone

from facelatch.fleet.seal import Seal
from facelatch.messages.sealed import PublicKeys
from facelatch.messages.sync import Heartbeat
from facelatch_hub.boot import current

MISUNDERSTANDING = timedelta(seconds=60)


def new_id() -> str:
    return secrets.token_hex(8)


class ModelRelease(models.Model):
    id = models.CharField(primary_key=True, max_length=12)
    sha256 = models.CharField(max_length=64)
    size = models.IntegerField()
    bundle = models.BinaryField()
    added = models.DateTimeField(default=timezone.now)


class Site(models.Model):
    """One row. Every change locks it, so versions are committed in the order that they count."""

    key_fingerprint = models.CharField(max_length=64)
    epoch = models.CharField(max_length=16, default=new_id)
    version = models.BigIntegerField(default=0)
    # Its version at the latest change to the groups or doors, and to each bucket's assignments.
    rights_version = models.BigIntegerField(default=0)
    bucket_versions = models.JSONField(default=dict)
    settings = models.JSONField(default=dict)
    model = models.ForeignKey(ModelRelease, models.PROTECT, null=True, related_name="+")
    exact_cards = models.BooleanField(default=False)  # see `common.cards`
    restored = models.BooleanField(default=False)  # and nobody has yet approved the result
    assigned_by = models.CharField(max_length=40, default="", db_column="placed_by")  # a version
    worker_seen = models.DateTimeField(null=True)


class Door(models.Model):
    """A place, with its history. A revoked one has no board."""

    name = models.CharField(max_length=64, unique=True)
    description = models.CharField(max_length=200, default="")
    board = models.OneToOneField("hub.Board", models.PROTECT, null=True, related_name="+")
    added = models.DateTimeField(default=timezone.now)
    # New with each change that concerns it. Here and below, a column keeps its released name.
    revision = models.CharField(max_length=32, default="", db_column="stamp")
    version = models.BigIntegerField(default=0)  # the site's, at the latest change to its people
    lockdown = models.BooleanField(default=False)
    lockdown_known = models.BooleanField(default=True)  # after a restore the door may know better
    settings = models.JSONField(default=dict)  # laid over the site's
    inherited = models.JSONField(default=dict)  # from an earlier board's config; under the site's
    model = models.ForeignKey(ModelRelease, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name


class Board(models.Model):
    """A door's computer: its keys, and where it last said that it stood."""

    class Review(models.TextChoices):
        """Why the door gets only what narrows access until an administrator approves."""

        NONE = ""
        JOINED = "joined"
        RESTORED = "restored"

    id = models.CharField(primary_key=True, max_length=16, default=new_id)
    door = models.ForeignKey(Door, models.PROTECT, related_name="boards")
    invitation_key = models.BinaryField()
    invited_until = models.DateTimeField()
    signing_key = models.BinaryField(null=True)
    sealing_key = models.BinaryField(null=True)
    joined = models.DateTimeField(null=True)
    retired = models.DateTimeField(null=True)

    report = models.TextField(default="")
    last_seen = models.DateTimeField(null=True)
    connected = models.BooleanField(default=False)
    run = models.CharField(max_length=32, default="")  # its present start
    serial = models.BigIntegerField(default=0)  # of that run's latest report
    past_runs = models.JSONField(default=list)
    challenge = models.CharField(max_length=16, default=new_id)  # for the next run to repeat
    copied = models.DateTimeField(null=True)  # when two computers were heard under its keys
    setup = models.TextField(default="")  # its wiring, for a successor
    setup_changed = models.DateTimeField(null=True)
    trusted_setup = models.TextField(default="")  # see `doors.board_replacement`
    trusted_settings = models.JSONField(null=True)  # None until it has reported
    misunderstood = models.DateTimeField(null=True)  # when it last sent what could not be read

    in_step_revision = models.CharField(max_length=32, null=True, db_column="in_step_stamp")
    confirmed_version = models.BigIntegerField(default=0)  # it has followed withdrawals up to here
    behind_since = models.DateTimeField(null=True)

    review = models.CharField(max_length=16, choices=Review, default=Review.NONE)
    audit_after = models.UUIDField(null=True)  # how far its holdings have been compared
    audited = models.DateTimeField(null=True)

    @property
    def username(self) -> str:
        """At the broker: the name in its certificate."""
        return f"door.{self.id}"

    @property
    def invited_username(self) -> str:
        """The name in its invitation's certificate, which stays with whoever has that file."""
        return f"invited.{self.id}"

    @property
    def awaits_review(self) -> bool:
        """One that has just joined does not, until it is found to bring something of its own."""
        return bool(self.review) and (self.review != self.Review.JOINED or bool(self.audited))

    @property
    def in_step(self) -> bool:
        """Whether it has reported, since the latest change, just what the hub wants of it."""
        return self.in_step_revision == self.door.revision and not (self.review or self.copied)

    @property
    def is_misunderstood(self) -> bool:
        """Lately. It is of another version, and takes no change."""
        when = self.misunderstood
        return bool(when and abs(timezone.now() - when) < MISUNDERSTANDING)

    @property
    def latest(self) -> Heartbeat | None:
        return Heartbeat.model_validate_json(self.report) if self.report else None

    @property
    def online(self) -> bool:
        patience = timedelta(seconds=current().config.alerts.silent_s)
        return bool(
            self.connected and self.last_seen and abs(timezone.now() - self.last_seen) < patience
        )

    @property
    def seal(self) -> Seal | None:
        """None until it has said hello."""
        if self.signing_key is None or self.sealing_key is None:
            return None
        theirs = PublicKeys(signing=bytes(self.signing_key), sealing=bytes(self.sealing_key))
        return Seal(self.door.name, self.id, current().keys.keyring, theirs)


class Listener(models.Model):
    """A program that may read decisions, logs and alerts at the hub's broker."""

    id = models.CharField(primary_key=True, max_length=16, default=new_id)
    name = models.CharField(max_length=64, unique=True)

    @property
    def username(self) -> str:
        return f"listener.{self.id}"

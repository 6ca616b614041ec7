"""What happened at the doors, and what needs someone's attention."""

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from facelatch_hub.models.doors import Door
from facelatch_hub.models.people import Person

_FEW = models.Q(what="doorbell") | models.Q(what="lockdown") | models.Q(what="lockdown_lifted")


class Journal(models.Model):
    """One journal of one door, and how much of it has arrived."""

    door = models.ForeignKey(Door, models.PROTECT, db_index=False, related_name="journals")
    journal_id = models.CharField(max_length=32)
    complete_seq = models.BigIntegerField(default=0)  # nothing is missing up to here
    sent_seq = models.BigIntegerField(default=0)  # by the door's own account
    lost = models.BigIntegerField(default=0)  # entries that the door no longer had

    class Meta:
        constraints = (models.UniqueConstraint(fields=["door", "journal_id"], name="one_journal"),)


class Event(models.Model):
    """A log entry. It keeps no name: an erased person's `person` is None in a joined query."""

    class Result(models.TextChoices):
        GRANTED = "granted"
        REFUSED = "refused"
        EVENT = "event"

    journal = models.ForeignKey(Journal, models.PROTECT, db_index=False, related_name="events")
    seq = models.BigIntegerField()
    entry_id = models.CharField(max_length=36)
    door = models.ForeignKey(Door, models.PROTECT, db_index=False, related_name="events")
    time = models.DateTimeField()
    received = models.DateTimeField(default=timezone.now)
    result = models.CharField(max_length=8, choices=Result)
    what = models.CharField(max_length=40)  # a decision's outcome, or an event's name
    person = models.ForeignKey(
        Person, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    reason = models.TextField(default="")
    method = models.CharField(max_length=16, default="")
    direction = models.CharField(max_length=3, default="in")  # of a decision; or "out"
    score = models.FloatField(null=True)
    ms = models.FloatField(null=True)
    brightness = models.FloatField(null=True)  # of the face, from 0 to 1

    class Meta:
        # The id is part of the key because a card restored from an image uses numbers again.
        constraints = (
            models.UniqueConstraint(fields=["journal", "seq", "entry_id"], name="stored_once"),
        )
        indexes = (
            models.Index(fields=["time", "id"], name="events_by_time"),
            models.Index(fields=["door", "time", "id"], name="events_by_door"),
            models.Index(fields=["person", "time", "id"], name="events_by_person"),
            models.Index(fields=["result", "time", "id"], name="events_by_result"),
            models.Index(fields=["what", "time", "id"], name="events_by_what"),
            # These few are looked up by when they arrived, since a door's clock may be wrong.
            models.Index(fields=["what", "received"], name="events_by_arrival", condition=_FEW),
        )


class Alert(models.Model):
    door = models.ForeignKey(Door, models.PROTECT, null=True, related_name="alerts")
    kind = models.CharField(max_length=40)
    detail = models.TextField()
    raised = models.DateTimeField(default=timezone.now)
    cleared = models.DateTimeField(null=True, db_index=True)
    muted = models.BooleanField(default=False)  # nobody has been told of it

    class Meta:
        constraints = (
            models.UniqueConstraint(
                Coalesce("door", 0, output_field=models.BigIntegerField()),
                "kind",
                name="raised_once",
                condition=models.Q(cleared__isnull=True),
            ),
        )


class Delivery(models.Model):
    """An alert's change that one transport has yet to carry."""

    transport = models.CharField(max_length=8, db_column="channel")  # mqtt, email or webhook
    severity = models.CharField(max_length=8, default="warning")
    address = models.CharField(max_length=254, default="")  # of a mail that is tried alone
    message = models.TextField()
    created = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(default=timezone.now)
    failure = models.TextField(default="")


class WebhookCursor(models.Model):
    """How far one of `hub.toml`'s webhooks has got."""

    name = models.CharField(primary_key=True, max_length=64)
    after = models.BigIntegerField()  # an event's id
    due = models.DateTimeField(default=timezone.now)
    failures = models.IntegerField(default=0)  # in a row
    failure = models.TextField(default="")

"""What the doors should hold, what they have confirmed, and where one was found to differ."""

from uuid import UUID

from django.db import models
from django.utils import timezone

from facelatch_hub.models.doors import Door
from facelatch_hub.models.people import Person


class Assignment(models.Model):
    """A person whom doors should hold, and by what right. `assignments` derives it."""

    person = models.OneToOneField(
        Person, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="assignment"
    )
    entitlement = models.TextField()  # see `assignments.entitlements`
    refused = models.BooleanField(default=False)  # doors hold them only to refuse them by name
    has_face = models.BooleanField()
    bucket = models.SmallIntegerField(db_index=True)
    fingerprint = models.BigIntegerField()  # without their hours
    rounding = models.BigIntegerField(default=0)  # what that gains at a door that takes whole days

    class Meta:
        db_table = "hub_placement"  # its released name


class Withdrawal(models.Model):
    """A change that may take something from some people. It goes to its doors first."""

    MOST_PEOPLE = 500

    class Kind(models.TextChoices):
        REMOVED = "removed"
        FACE = "face"
        CARD = "card"
        CHANGED = "changed"

    version = models.BigIntegerField(primary_key=True)
    people = models.TextField(default="")  # their ids in hex, with spaces between
    doors = models.TextField()  # see `assignments.door_sets`
    kind = models.CharField(max_length=8, choices=Kind)
    urgent = models.BooleanField(default=True)  # of a change too small to need taking in turn
    erased = models.TextField(null=True)  # a `messages.sync.Erased`, for every door to remember
    time = models.DateTimeField(default=timezone.now)

    @property
    def person_ids(self) -> list[UUID]:
        return [UUID(text) for text in self.people.split()]


class Confirmation(models.Model):
    """When a door was first seen to have followed every withdrawal up to a version."""

    door = models.ForeignKey(Door, models.CASCADE, db_index=False, related_name="+")
    version = models.BigIntegerField()
    time = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = (models.Index(fields=["door", "version"], name="confirmations_by_door"),)


class Revision(models.Model):
    """Each that was ever given to a door. One unknown here is from a future that was lost."""

    id = models.CharField(primary_key=True, max_length=32)  # on the wire, a position's `stamp`

    class Meta:
        db_table = "hub_stamp"  # its released name


class SiteLockdown(models.Model):
    """One row, apart from the site's, so that a lockdown never waits for that lock."""

    active = models.BooleanField(default=False)  # at doors that are yet to be added, too


class Restriction(models.Model):
    """An entry in the log that outlives a restore: see `common.restrictions`."""

    id = models.CharField(primary_key=True, max_length=16)
    time = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=16)
    subject = models.CharField(max_length=64, db_index=True)
    state = models.JSONField()
    inferred = models.BooleanField(default=False)  # from a database that is older than the log
    replayed = models.BooleanField(default=False)  # it came after the backup that was restored


class LostErasure(models.Model):
    """Someone whom a restore has brought back, though they or their face were erased since."""

    person = models.OneToOneField(Person, models.CASCADE, primary_key=True, related_name="+")
    face_only = models.BooleanField()


class Discrepancy(models.Model):
    """How a door under review differs from the hub."""

    class Kind(models.TextChoices):
        MISSING = "missing"  # the hub would add them
        DIFFERENT = "different"  # the hub would change their card, hours or face
        EXTRA = "extra"  # only the door has them
        WANTED = "wanted"  # an extra, which the door is asked to hand over
        DOUBT = "doubt"  # one handed over, who may or may not be `match`
        CONFLICT = "conflict"  # one who is `match`, and would lose their limits at the door

    door = models.ForeignKey(Door, models.CASCADE, related_name="discrepancies")
    person_id = models.UUIDField()
    name = models.CharField(max_length=128)
    kind = models.CharField(max_length=16, choices=Kind)
    handover = models.BinaryField(null=True)  # encrypted, until the person is taken in
    match = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    same_person = models.BooleanField(null=True)  # the answer to a doubt
    accepted = models.BooleanField(default=False)  # the answer to a conflict

    class Meta:
        constraints = (models.UniqueConstraint(fields=["person_id", "door"], name="differs_once"),)

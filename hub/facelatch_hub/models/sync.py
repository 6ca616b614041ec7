"""What each door should hold, and where one was found to differ."""

from django.db import models

from facelatch_hub.models.doors import Door
from facelatch_hub.models.people import Person


class Placement(models.Model):
    """One person at one door. It is derived from people and groups by `services.placing`.

    A door needs the whole person if its additions cursor is below `addition_version`, and their
    removal or amended details if its urgent cursor is below `urgent_version`.
    """

    door = models.ForeignKey(Door, models.CASCADE, db_index=False, related_name="placements")
    person = models.ForeignKey(
        Person, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="placements"
    )
    removed = models.BooleanField(default=False)
    hours = models.JSONField(null=True)
    face_digest = models.CharField(max_length=16, null=True)
    fingerprint = models.BigIntegerField(default=0)  # 0 once removed
    addition_version = models.BigIntegerField(default=0)
    urgent_version = models.BigIntegerField(default=0)
    withdrawn = models.DateTimeField(null=True)  # when they, or just their face, were taken away
    confirmed = models.DateTimeField(null=True)  # when the door said that this was done

    class Meta:
        constraints = (models.UniqueConstraint(fields=["person", "door"], name="placed_once"),)
        indexes = (
            models.Index(fields=["door", "addition_version", "fingerprint"], name="additions"),
            models.Index(
                fields=["door", "urgent_version"],
                name="urgent",
                condition=models.Q(urgent_version__gt=0),
            ),
            models.Index(
                fields=["door"],
                name="unconfirmed",
                condition=models.Q(withdrawn__isnull=False, confirmed__isnull=True),
            ),
        )


class Discrepancy(models.Model):
    """How a door under review differs from the hub."""

    class Kind(models.TextChoices):
        MISSING = "missing"  # the hub would add them
        DIFFERENT = "different"  # the hub would change their card, hours or face
        EXTRA = "extra"  # only the door has them
        WANTED = "wanted"  # an extra, which the door is asked to hand over

    door = models.ForeignKey(Door, models.CASCADE, related_name="discrepancies")
    person_id = models.UUIDField()
    name = models.CharField(max_length=128)
    kind = models.CharField(max_length=16, choices=Kind)
    handover = models.BinaryField(null=True)  # encrypted, until the person is taken in

    class Meta:
        constraints = (models.UniqueConstraint(fields=["person_id", "door"], name="differs_once"),)

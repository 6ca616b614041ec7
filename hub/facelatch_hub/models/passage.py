"""Areas, the doors between them, and where each person was last let through to."""

from django.db import models

from facelatch_hub.models.doors import Door
from facelatch_hub.models.people import Person


class Area(models.Model):
    name = models.CharField(max_length=128, unique=True)
    anti_passback = models.CharField(max_length=4, default="off")
    reset_s = models.FloatField(default=12 * 3600)  # after which someone may go in again

    def __str__(self) -> str:
        return self.name


class Sides(models.Model):
    """Going in at a door leads from `outer` to `inner`, and going out back. None is off site."""

    door = models.OneToOneField(Door, models.CASCADE, primary_key=True, related_name="sides")
    outer = models.ForeignKey(Area, models.PROTECT, null=True, related_name="+")
    inner = models.ForeignKey(Area, models.PROTECT, related_name="+")


class Presence(models.Model):
    """Derived from the log by `events.passage`. An `area` of None is off site."""

    person = models.OneToOneField(Person, models.CASCADE, primary_key=True, related_name="presence")
    area = models.ForeignKey(Area, models.CASCADE, null=True, related_name="present")
    door = models.ForeignKey(Door, models.CASCADE, null=True, related_name="+")
    since = models.DateTimeField()
    forgiven = models.DateTimeField(null=True)  # no passage before this counts as a passback
    signed_out = models.DateTimeField(null=True)  # no passage before this counts at all

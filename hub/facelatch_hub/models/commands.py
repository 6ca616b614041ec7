"""What was asked of a door, and what came of it."""

import uuid

from django.db import models
from django.utils import timezone

from facelatch_hub.models.doors import Door
from facelatch_hub.models.people import Person


class Command(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        DONE = "done"
        REFUSED = "refused"
        EXPIRED = "expired"  # never sent
        UNANSWERED = "unanswered"  # sent; the door's log tells whether it was done

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    door = models.ForeignKey(Door, models.PROTECT, related_name="commands")
    action = models.CharField(max_length=16)
    seconds = models.FloatField(default=0)
    sender = models.CharField(max_length=100)
    created = models.DateTimeField(default=timezone.now, db_index=True)
    expires = models.DateTimeField()
    state = models.CharField(max_length=16, choices=State, default=State.WAITING, db_index=True)
    detail = models.TextField(default="")
    card = models.CharField(max_length=41, default="")  # what `read_card` read, until it is given
    sight = models.TextField(default="")  # the latest figures of a walk test
    outline = models.TextField(default="")  # and its coarse depth, until it ends

    @property
    def finished(self) -> bool:
        return self.state not in (self.State.WAITING, self.State.SENT)


class EnrolmentSession(models.Model):
    """An enrolment on its way: taken at a door or from captures, examined, then confirmed."""

    class State(models.TextChoices):
        SITTING = "sitting"  # a door is scanning; the API has this word
        TAKEN = "taken"
        READY = "ready"
        CONFIRMED = "confirmed"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (State.SITTING, State.TAKEN, State.READY)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    person = models.ForeignKey(Person, models.CASCADE, related_name="enrolment_sessions")
    command = models.OneToOneField(
        Command, models.PROTECT, null=True, related_name="enrolment_session"
    )
    unattended = models.BooleanField(default=False)  # the person enrolled themselves
    started = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=16, choices=State, default=State.SITTING, db_index=True)
    hint = models.TextField(default="")  # the coaching, or why it failed
    fraction = models.FloatField(default=0)
    face = models.BinaryField(null=True)  # encrypted, and only while the session is open

    views = models.IntegerField(default=0)
    pictures = models.JSONField(default=list)
    noise_mm = models.FloatField(null=True)
    covered = models.FloatField(null=True)
    look_alike = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    same_face = models.BooleanField(default=False)  # a door would take them for `look_alike`
    matches_earlier = models.BooleanField(null=True)  # None for a first enrolment

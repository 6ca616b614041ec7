"""Members who enrol themselves: what they agree to, their links, and the doors' looks at them."""

import uuid
from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from facelatch_hub.models.commands import EnrolmentSession
from facelatch_hub.models.doors import Door
from facelatch_hub.models.people import Person


class ConsentText(models.Model):
    """Never changed once it is made, since people have agreed to these very words."""

    version = models.PositiveIntegerField(primary_key=True)
    text = models.TextField()
    covers_learning = models.BooleanField()
    added = models.DateTimeField(default=timezone.now)


class SelfEnrolment(models.Model):
    """A person's latest invitation, and what came of it."""

    class State(models.TextChoices):
        INVITED = "invited"
        DECLINED = "declined"
        AGREED = "agreed"  # the doors look at them
        CHECKING = "checking"  # their `session` awaits the hub, or an operator
        ENROLLED = "enrolled"
        EXPIRED = "expired"
        ENDED = "ended"  # consent was withdrawn, or an operator stopped it

    UNANSWERED = (State.INVITED, State.DECLINED)
    UNDER_WAY = (State.AGREED, State.CHECKING)

    person = models.OneToOneField(
        Person, models.CASCADE, primary_key=True, related_name="self_enrolment"
    )
    state = models.CharField(max_length=8, choices=State, db_index=True)
    expires = models.DateTimeField()
    code = models.CharField(max_length=64, null=True, unique=True)  # a keyed hash
    code_expires = models.DateTimeField(null=True)
    scan_failed = models.BooleanField(default=False)  # the one after their last code
    session = models.OneToOneField(
        EnrolmentSession, models.SET_NULL, null=True, related_name="self_enrolment"
    )
    seen_at = models.JSONField(default=list)  # the doors and times that the session is from

    @property
    def present_state(self) -> State:
        """An expiry holds from its very moment."""
        waiting = self.state in (self.State.INVITED, *self.UNDER_WAY)
        return self.State("expired" if waiting and self.expires <= timezone.now() else self.state)

    @property
    def sightings(self) -> list[tuple[str, datetime]]:
        return [(each["door"], datetime.fromisoformat(each["time"])) for each in self.seen_at]


class Look(models.Model):
    """What a door saw when someone was admitted, or their code typed."""

    class State(models.TextChoices):
        ASKED = "asked"
        ARRIVED = "arrived"
        KEPT = "kept"
        COMPANY = "company"  # someone else was there, so it has no face
        SPENT = "spent"  # it has none either: it was of no use, or has been learned

    class Purpose(models.TextChoices):
        ENROL = "enrol"
        SCAN = "scan"
        LEARN = "learn"

    WITH_FACE = (State.ARRIVED, State.KEPT)
    ANSWER_WITHIN = timedelta(minutes=2)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)  # the door's ticket
    person = models.ForeignKey(Person, models.CASCADE, related_name="looks")
    door = models.ForeignKey(Door, models.CASCADE, related_name="+")
    time = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=8, choices=State, default=State.ASKED, db_index=True)
    purpose = models.CharField(max_length=8, choices=Purpose)
    by_card = models.BooleanField()
    cards = models.CharField(max_length=64)  # a keyed hash of those that they held then
    face = models.BinaryField(null=True)  # encrypted

    @classmethod
    def awaited(cls) -> models.Q:
        """Those that a door may still send."""
        return models.Q(state=cls.State.ASKED, time__gt=timezone.now() - cls.ANSWER_WITHIN)


class MemberLink(models.Model):
    sha256 = models.CharField(max_length=64, primary_key=True)
    person = models.ForeignKey(Person, models.CASCADE, related_name="links")
    mailed_to = models.CharField(max_length=64, default="")  # a keyed hash
    expires = models.DateTimeField()


class MemberMail(models.Model):
    """It is written, and its link made, only as it is sent."""

    class Kind(models.TextChoices):
        INVITATION = "invitation"
        LINK = "link"
        ENROLLED = "enrolled"

    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    asked = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(null=True, default=timezone.now, db_index=True)  # None once done
    failure = models.TextField(default="")

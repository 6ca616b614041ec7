"""People, their faces, and the groups that say where they may enter."""

import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from facelatch.door.period import Period
from facelatch_hub.boot import current
from facelatch_hub.models.doors import Door

WARNING = timedelta(30)


class Group(models.Model):
    name = models.CharField(max_length=128, unique=True)
    doors = models.ManyToManyField(Door, related_name="groups")
    all_doors = models.BooleanField(default=False)  # those added later too
    hours = models.JSONField(null=True)  # None is always

    def __str__(self) -> str:
        return self.name


class Person(models.Model):
    """Nothing here is biometric."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=128)
    name_key = models.TextField()  # without case or accents, for search and order
    employee_number = models.CharField(max_length=64, null=True)
    employee_key = models.TextField(null=True, unique=True)  # as a spreadsheet would leave it
    # Doors know no numbers. Of someone brought from one: a keyed hash of theirs, or "" if unknown.
    awaited_number = models.CharField(max_length=64, null=True, db_index=True)
    email = models.CharField(max_length=254, null=True)
    note = models.CharField(max_length=500, null=True)
    groups = models.ManyToManyField(Group, related_name="people")
    enabled = models.BooleanField(default=True)
    suspended = models.DateField(null=True)  # when they were switched off, unless as a leaver
    pin = models.BinaryField(null=True)  # hashed, and then encrypted with the hub's key
    card_only = models.BooleanField(default=False)
    valid_from = models.DateField(null=True)
    valid_until = models.DateField(null=True)
    from_time = models.TimeField(null=True)
    until_time = models.TimeField(null=True)
    frozen_from = models.DateField(null=True)
    frozen_until = models.DateField(null=True)
    visitor = models.BooleanField(default=False)
    hours = models.JSONField(null=True)  # in place of the groups'
    longer_release = models.BooleanField(default=False)
    consent_given = models.DateTimeField(null=True)
    consent_note = models.CharField(max_length=500, default="")
    consent_version = models.IntegerField(null=True)  # of the text; None if none was named
    retention_days = models.IntegerField(null=True)  # None is the site's
    added = models.DateTimeField(default=timezone.now)
    last_admitted = models.DateTimeField(null=True)
    left = models.DateTimeField(null=True)  # they are kept only to name their past events

    face_digest = models.CharField(max_length=16, null=True)
    enrolled = models.DateTimeField(null=True)
    retention_warned = models.DateTimeField(null=True)

    class Meta:
        indexes = (models.Index(fields=["name_key", "id"], name="people_by_name"),)

    def __str__(self) -> str:
        return self.name

    def refresh_from_db(
        self, using: Any = None, fields: Any = None, from_queryset: Any = None
    ) -> None:
        if fields is None:
            vars(self).pop("held_cards", None)
        super().refresh_from_db(using, fields, from_queryset)

    @cached_property
    def held_cards(self) -> list[tuple[str, str]]:
        """Each one's number and status. `Card.load` reads them for many people at once."""
        return [] if self._state.adding else [(e.number, e.status) for e in self.card_rows.all()]

    @property
    def cards(self) -> tuple[str, ...]:
        """Those that work."""
        return tuple(number for number, status in self.held_cards if status == "active")

    @property
    def lost_cards(self) -> list[str]:
        return [number for number, status in self.held_cards if status == "lost"]

    @property
    def card(self) -> str | None:
        return next(iter(self.cards), None)

    @property
    def other_cards(self) -> tuple[str, ...]:
        return self.cards[1:]

    @property
    def has_card(self) -> bool:
        return self.card is not None

    @property
    def period(self) -> Period:
        return Period.of(self)

    @property
    def has_pin(self) -> bool:
        return self.pin is not None

    @property
    def face_expires(self) -> datetime | None:
        """When the face is erased, unless they come in before then."""
        if self.enrolled is None:
            return None
        days = self.retention_days or current().config.retention.face_days
        due = max(self.enrolled, self.last_admitted or self.enrolled) + timedelta(days)
        if self.retention_warned is None:
            return due
        return max(due, self.retention_warned + min(WARNING, timedelta(days - 1)))


class ListEntry(models.Model):
    """An imported list of this name has named them, and so may find them missing."""

    person = models.ForeignKey(Person, models.CASCADE, db_index=False, related_name="list_entries")
    name = models.CharField(max_length=64)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["person", "name"], name="listed_once"),)


class Card(models.Model):
    class Status(models.TextChoices):
        ACTIVE = "active"
        LOST = "lost"  # it stays theirs, so that a door can name them and no list brings it back

    person = models.ForeignKey(Person, models.CASCADE, related_name="card_rows")
    number = models.CharField(max_length=41, unique=True)
    format = models.CharField(max_length=16, default="")  # empty if no format was known to fit
    status = models.CharField(max_length=8, choices=Status, default=Status.ACTIVE)

    class Meta:
        ordering = ("id",)

    @classmethod
    def load(cls, people: Iterable[Person]) -> None:
        """Faster than a prefetch, which makes a query set for each person."""
        by_id = {person.pk: person for person in people}
        ids = list(by_id)
        for person in by_id.values():
            person.held_cards = []
        for start in range(0, len(ids), 5000):
            rows = cls.objects.filter(person__in=ids[start : start + 5000])
            for person_id, number, status in rows.values_list("person", "number", "status"):
                by_id[person_id].held_cards.append((number, status))


class Face(models.Model):
    """The binary values are encrypted with the hub's key."""

    person = models.OneToOneField(Person, models.CASCADE, primary_key=True, related_name="face")
    views = models.IntegerField()
    pictures = models.JSONField()
    size = models.IntegerField()  # of both, for filling a page without reading them
    signature_version = models.CharField(max_length=64)
    signature = models.BinaryField()
    enrolment = models.BinaryField()  # as doors get it
    learned = models.JSONField(default=list)  # when each of its last views was taken, if at a visit
    # While it has such views: the first enrolment, whole, and the digest that doors knew it by.
    anchor = models.BinaryField(null=True)
    anchor_digest = models.CharField(max_length=16, null=True)


class Erasure(models.Model):
    """All that is left of an erased person. It keeps a door from bringing them back."""

    person_id = models.UUIDField(primary_key=True)
    time = models.DateTimeField(default=timezone.now)
    # Keyed hashes, by which an import notices that a staff list still holds them.
    number_hash = models.CharField(max_length=64, default="")
    name_hash = models.CharField(max_length=64, default="")

"""What the office has chosen: how its staff lists read, who hears of alerts, its mailed reports."""

from django.db import models

from facelatch_hub.models.doors import Door


class ColumnMapping(models.Model):
    """What a staff list's column means, as the user once said."""

    key = models.CharField(max_length=200, unique=True)  # the heading without case or punctuation
    heading = models.CharField(max_length=200)
    meaning = models.CharField(max_length=20, default="")  # empty where only values were mapped
    values = models.JSONField(default=dict)


class Recipient(models.Model):
    address = models.CharField(max_length=254, unique=True)
    severities = models.JSONField()


class Mute(models.Model):
    """Maintenance at a door, or without one at the whole site."""

    door = models.ForeignKey(Door, models.CASCADE, null=True, related_name="+")
    until = models.DateTimeField()
    started = models.DateTimeField()
    actor = models.CharField(max_length=100)
    reason = models.CharField(max_length=200, default="")


class ReportSchedule(models.Model):
    class Every(models.TextChoices):
        DAY = "day"
        WEEK = "week"
        MONTH = "month"

    name = models.CharField(max_length=64, unique=True)
    report = models.CharField(max_length=20)
    filters = models.JSONField(default=dict)  # by name; an area and a person may be renamed
    area = models.ForeignKey("hub.Area", models.CASCADE, null=True, related_name="schedules")
    person = models.ForeignKey("hub.Person", models.CASCADE, null=True, related_name="schedules")
    every = models.CharField(max_length=8, choices=Every)
    recipients = models.JSONField()
    owed = models.JSONField(default=list)  # those of them who did not get the last period's
    next_day = models.DateField()  # the first day after the period that is to be sent next
    due = models.DateTimeField()
    failure = models.TextField(default="")

"""Doors are compared with what they should hold. `services.database` makes the new placements."""

from collections import defaultdict
from typing import Any
from uuid import UUID

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import facelatch_hub.models.doors


def carry_over(apps: Any, editor: Any) -> None:
    """Removals keep their state, and a review that was under way compares its doors afresh."""
    Site, Door, Board, Placement, Withdrawal = (
        apps.get_model("hub", name) for name in ("Site", "Door", "Board", "Placement", "Withdrawal")
    )
    locked = Door.objects.exists() and not Door.objects.filter(lockdown=False).exists()
    apps.get_model("hub", "SiteLockdown").objects.create(active=locked)
    if (site := Site.objects.first()) is None:
        return
    doors, times = defaultdict[tuple[bool, UUID, str], int](int), {}
    unread = models.Q(urgent_version__gt=models.F("door__board__urgent_cursor"))
    for each in Placement.objects.filter(models.Q(withdrawn__isnull=False) | unread).iterator():
        kind = "removed" if each.removed else "face" if each.withdrawn else "changed"
        key = each.confirmed is None, each.person_id, kind
        doors[key] |= 1 << each.door_id
        times[key] = each.withdrawn or django.utils.timezone.now()
    confirmed = site.version + sum(not waiting for waiting, _, _ in doors)
    for key in sorted(doors):
        site.version += 1
        Withdrawal.objects.create(
            version=site.version,
            person_id=key[1],
            bucket=key[1].bytes[0],
            doors=f"{doors[key]:x}",
            kind=key[2],
            time=times[key],
        )
    site.save()
    apps.get_model("hub", "Discrepancy").objects.all().delete()
    Board.objects.update(confirmed_version=confirmed, audit_after=None)
    Board.objects.filter(report="", review="").update(review="joined")
    Board.objects.exclude(review="").update(audit_after=UUID(int=0), audited=None)
    for board in Board.objects.all():
        Board.objects.filter(pk=board.pk).update(challenge=facelatch_hub.models.doors.new_id())
    if (
        editor.connection.vendor == "postgresql"
    ):  # a table with checks still to come cannot be altered
        editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("hub", "0003_cards_and_areas")]

    operations = [
        migrations.CreateModel(
            name="SiteLockdown",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("active", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Stamp",
            fields=[("id", models.CharField(max_length=32, primary_key=True, serialize=False))],
        ),
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                ("version", models.BigIntegerField(primary_key=True, serialize=False)),
                ("person_id", models.UUIDField(db_index=True)),
                ("bucket", models.SmallIntegerField()),
                ("doors", models.TextField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("removed", "Removed"), ("face", "Face"), ("changed", "Changed")],
                        max_length=8,
                    ),
                ),
                ("erased", models.TextField(null=True)),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField("board", "confirmed_version", models.BigIntegerField(default=0)),
        migrations.AddField(
            "board",
            "challenge",
            models.CharField(default=facelatch_hub.models.doors.new_id, max_length=16),
        ),
        migrations.RunPython(carry_over),
        migrations.DeleteModel("Placement"),
        *(migrations.RemoveField("door", name) for name in ("urgent_version", "addition_version")),
        *(
            migrations.RemoveField("board", name)
            for name in (
                "urgent_cursor",
                "additions_cursor",
                "unanswered",
                "listening",
                "paged",
                "in_step_version",
                "audits",
                "review_version",
            )
        ),
        migrations.CreateModel(
            name="LostErasure",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="hub.person",
                    ),
                ),
                ("face_only", models.BooleanField()),
            ],
        ),
        migrations.AddField(
            model_name="board",
            name="copied",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="board",
            name="in_step_stamp",
            field=models.CharField(max_length=32, null=True),
        ),
        migrations.AddField(
            model_name="board",
            name="misunderstood",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="board",
            name="past_runs",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="board",
            name="run",
            field=models.CharField(default="", max_length=32),
        ),
        migrations.AddField(
            model_name="board",
            name="serial",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="discrepancy",
            name="accepted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="discrepancy",
            name="match",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="hub.person",
            ),
        ),
        migrations.AddField(
            model_name="discrepancy",
            name="same_person",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="door",
            name="inherited",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="door",
            name="stamp",
            field=models.CharField(default="", max_length=32),
        ),
        migrations.AddField(
            model_name="site",
            name="placed_by",
            field=models.CharField(default="", max_length=40),
        ),
        migrations.AlterField(
            model_name="discrepancy",
            name="kind",
            field=models.CharField(
                choices=[
                    ("missing", "Missing"),
                    ("different", "Different"),
                    ("extra", "Extra"),
                    ("wanted", "Wanted"),
                    ("doubt", "Doubt"),
                    ("conflict", "Conflict"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="Confirmation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.BigIntegerField()),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "door",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="hub.door"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Placement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("doors", models.TextField()),
                ("hours", models.JSONField(null=True)),
                ("has_face", models.BooleanField()),
                ("bucket", models.SmallIntegerField(db_index=True)),
                ("fingerprint", models.BigIntegerField()),
                (
                    "person",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="placements",
                        to="hub.person",
                    ),
                ),
            ],
        ),
    ]

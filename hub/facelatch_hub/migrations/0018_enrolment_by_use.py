import uuid
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

FIRST_TEXT = """\
The doors may recognise my face, only to let me in. For that they keep its 3D shape and \
black-and-white pictures of it, encrypted, and log when I enter.

The doors may take these when I come in by card, or in a scan. They may later add a few more \
from my visits, to keep up with how I look.

I can withdraw at any time, and my face is then erased. It is also erased when I leave, or have \
long stopped coming."""


def write_first_text(apps: Any, _: object) -> None:
    texts = apps.get_model("hub", "ConsentText").objects
    texts.create(version=1, text=FIRST_TEXT, covers_learning=True)


class Migration(migrations.Migration):
    dependencies = [
        ("hub", "0017_event_brightness"),
    ]

    operations = [
        migrations.CreateModel(
            name="ConsentText",
            fields=[
                ("version", models.PositiveIntegerField(primary_key=True, serialize=False)),
                ("text", models.TextField()),
                ("covers_learning", models.BooleanField()),
                ("added", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="enrolmentsession",
            name="unattended",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="face",
            name="anchor",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="face",
            name="anchor_digest",
            field=models.CharField(max_length=16, null=True),
        ),
        migrations.AddField(
            model_name="face",
            name="learned",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="person",
            name="consent_version",
            field=models.IntegerField(null=True),
        ),
        migrations.CreateModel(
            name="Look",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("asked", "Asked"),
                            ("arrived", "Arrived"),
                            ("kept", "Kept"),
                            ("company", "Company"),
                            ("spent", "Spent"),
                        ],
                        db_index=True,
                        default="asked",
                        max_length=8,
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[("enrol", "Enrol"), ("scan", "Scan"), ("learn", "Learn")],
                        max_length=8,
                    ),
                ),
                ("by_card", models.BooleanField()),
                ("cards", models.CharField(max_length=64)),
                ("face", models.BinaryField(null=True)),
                (
                    "door",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="hub.door"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="looks",
                        to="hub.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MemberLink",
            fields=[
                ("sha256", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("mailed_to", models.CharField(default="", max_length=64)),
                ("expires", models.DateTimeField()),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="hub.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MemberMail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("invitation", "Invitation"),
                            ("link", "Link"),
                            ("enrolled", "Enrolled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("asked", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "due",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, null=True
                    ),
                ),
                ("failure", models.TextField(default="")),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="hub.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SelfEnrolment",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="self_enrolment",
                        serialize=False,
                        to="hub.person",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("invited", "Invited"),
                            ("declined", "Declined"),
                            ("agreed", "Agreed"),
                            ("checking", "Checking"),
                            ("enrolled", "Enrolled"),
                            ("expired", "Expired"),
                            ("ended", "Ended"),
                        ],
                        db_index=True,
                        max_length=8,
                    ),
                ),
                ("expires", models.DateTimeField()),
                ("code", models.CharField(max_length=64, null=True, unique=True)),
                ("code_expires", models.DateTimeField(null=True)),
                ("scan_failed", models.BooleanField(default=False)),
                ("seen_at", models.JSONField(default=list)),
                (
                    "session",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="self_enrolment",
                        to="hub.enrolmentsession",
                    ),
                ),
            ],
        ),
        migrations.RunPython(write_first_text, migrations.RunPython.noop),
    ]

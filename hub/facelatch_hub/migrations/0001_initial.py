import uuid

import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.db import migrations, models

import facelatch_hub.models.doors


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                ("username", models.CharField(max_length=64, unique=True)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("operator", "Operator"),
                            ("administrator", "Administrator"),
                        ],
                        max_length=16,
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Board",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=facelatch_hub.models.doors.new_id,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("invitation_key", models.BinaryField()),
                ("invited_until", models.DateTimeField()),
                ("signing_key", models.BinaryField(null=True)),
                ("sealing_key", models.BinaryField(null=True)),
                ("joined", models.DateTimeField(null=True)),
                ("retired", models.DateTimeField(null=True)),
                ("report", models.TextField(default="")),
                ("last_seen", models.DateTimeField(null=True)),
                ("connected", models.BooleanField(default=False)),
                ("urgent_cursor", models.BigIntegerField(default=0)),
                ("additions_cursor", models.BigIntegerField(default=0)),
                ("unanswered", models.BooleanField(default=False)),
                ("listening", models.BooleanField(default=False)),
                ("paged", models.DateTimeField(null=True)),
                ("in_step_version", models.BigIntegerField(null=True)),
                ("behind_since", models.DateTimeField(null=True)),
                ("audit_after", models.UUIDField(null=True)),
                ("audits", models.IntegerField(default=0)),
                ("audited", models.DateTimeField(null=True)),
                (
                    "review",
                    models.CharField(
                        choices=[("", "None"), ("joined", "Joined"), ("restored", "Restored")],
                        default="",
                        max_length=16,
                    ),
                ),
                ("review_version", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("channel", models.CharField(max_length=8)),
                ("message", models.TextField()),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("due", models.DateTimeField(default=django.utils.timezone.now)),
                ("failure", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("person_id", models.UUIDField(primary_key=True, serialize=False)),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=128)),
                ("name_key", models.TextField()),
                ("employee_number", models.CharField(max_length=64, null=True)),
                ("employee_key", models.TextField(null=True, unique=True)),
                ("enabled", models.BooleanField(default=True)),
                ("card", models.CharField(max_length=41, null=True, unique=True)),
                ("card_only", models.BooleanField(default=False)),
                ("valid_from", models.DateField(null=True)),
                ("valid_until", models.DateField(null=True)),
                ("hours", models.JSONField(null=True)),
                ("longer_release", models.BooleanField(default=False)),
                ("consent_given", models.DateTimeField(null=True)),
                ("consent_note", models.CharField(default="", max_length=500)),
                ("retention_days", models.IntegerField(null=True)),
                ("added", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_admitted", models.DateTimeField(null=True)),
                ("face_digest", models.CharField(max_length=16, null=True)),
                ("enrolled", models.DateTimeField(null=True)),
                ("retention_warned", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=128, unique=True)),
                ("all_doors", models.BooleanField(default=False)),
                ("hours", models.JSONField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Listener",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=facelatch_hub.models.doors.new_id,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="ModelRelease",
            fields=[
                ("id", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("sha256", models.CharField(max_length=64)),
                ("size", models.IntegerField()),
                ("bundle", models.BinaryField()),
                ("added", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("operator", "Operator"),
                            ("administrator", "Administrator"),
                        ],
                        max_length=16,
                    ),
                ),
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Door",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("description", models.CharField(default="", max_length=200)),
                ("added", models.DateTimeField(default=django.utils.timezone.now)),
                ("version", models.BigIntegerField(default=0)),
                ("urgent_version", models.BigIntegerField(default=0)),
                ("addition_version", models.BigIntegerField(default=0)),
                ("lockdown", models.BooleanField(default=False)),
                ("settings", models.JSONField(default=dict)),
                (
                    "board",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="hub.board",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="hub.modelrelease",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Command",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("action", models.CharField(max_length=16)),
                ("seconds", models.FloatField(default=0)),
                ("sender", models.CharField(max_length=100)),
                ("created", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("expires", models.DateTimeField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("done", "Done"),
                            ("refused", "Refused"),
                            ("expired", "Expired"),
                            ("unanswered", "Unanswered"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("detail", models.TextField(default="")),
                (
                    "door",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="commands",
                        to="hub.door",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="board",
            name="door",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="boards", to="hub.door"
            ),
        ),
        migrations.CreateModel(
            name="Face",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="face",
                        serialize=False,
                        to="hub.person",
                    ),
                ),
                ("views", models.IntegerField()),
                ("pictures", models.JSONField()),
                ("size", models.IntegerField()),
                ("signature_version", models.CharField(max_length=64)),
                ("signature", models.BinaryField()),
                ("enrolment", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(max_length=100)),
                ("action", models.CharField(max_length=40)),
                ("detail", models.TextField(default="")),
                (
                    "door",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="hub.door",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="hub.person",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="person",
            name="groups",
            field=models.ManyToManyField(related_name="people", to="hub.group"),
        ),
        migrations.AddField(
            model_name="group",
            name="doors",
            field=models.ManyToManyField(related_name="groups", to="hub.door"),
        ),
        migrations.CreateModel(
            name="Journal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("journal_id", models.CharField(max_length=32)),
                ("complete_seq", models.BigIntegerField(default=0)),
                ("sent_seq", models.BigIntegerField(default=0)),
                ("lost", models.BigIntegerField(default=0)),
                (
                    "door",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="journals",
                        to="hub.door",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.BigIntegerField()),
                ("entry_id", models.CharField(max_length=36)),
                ("time", models.DateTimeField()),
                ("received", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("granted", "Granted"),
                            ("refused", "Refused"),
                            ("event", "Event"),
                        ],
                        max_length=8,
                    ),
                ),
                ("what", models.CharField(max_length=40)),
                ("reason", models.TextField(default="")),
                ("method", models.CharField(default="", max_length=10)),
                ("score", models.FloatField(null=True)),
                ("ms", models.FloatField(null=True)),
                (
                    "door",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="hub.door",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="hub.person",
                    ),
                ),
                (
                    "journal",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="hub.journal",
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
                ("removed", models.BooleanField(default=False)),
                ("hours", models.JSONField(null=True)),
                ("face_digest", models.CharField(max_length=16, null=True)),
                ("fingerprint", models.BigIntegerField(default=0)),
                ("addition_version", models.BigIntegerField(default=0)),
                ("urgent_version", models.BigIntegerField(default=0)),
                ("withdrawn", models.DateTimeField(null=True)),
                ("confirmed", models.DateTimeField(null=True)),
                (
                    "door",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="placements",
                        to="hub.door",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="placements",
                        to="hub.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_fingerprint", models.CharField(max_length=64)),
                (
                    "epoch",
                    models.CharField(default=facelatch_hub.models.doors.new_id, max_length=16),
                ),
                ("version", models.BigIntegerField(default=0)),
                ("settings", models.JSONField(default=dict)),
                ("restored", models.BooleanField(default=False)),
                ("worker_seen", models.DateTimeField(null=True)),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="hub.modelrelease",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sitting",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("started", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("sitting", "Sitting"),
                            ("taken", "Taken"),
                            ("ready", "Ready"),
                            ("confirmed", "Confirmed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="sitting",
                        max_length=16,
                    ),
                ),
                ("hint", models.TextField(default="")),
                ("fraction", models.FloatField(default=0)),
                ("face", models.BinaryField(null=True)),
                ("views", models.IntegerField(default=0)),
                ("pictures", models.JSONField(default=list)),
                ("noise_mm", models.FloatField(null=True)),
                ("covered", models.FloatField(null=True)),
                ("same_face", models.BooleanField(default=False)),
                ("matches_earlier", models.BooleanField(null=True)),
                (
                    "command",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sitting",
                        to="hub.command",
                    ),
                ),
                (
                    "look_alike",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="hub.person",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sittings",
                        to="hub.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Discrepancy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("person_id", models.UUIDField()),
                ("name", models.CharField(max_length=128)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("missing", "Missing"),
                            ("different", "Different"),
                            ("extra", "Extra"),
                            ("wanted", "Wanted"),
                        ],
                        max_length=16,
                    ),
                ),
                ("handover", models.BinaryField(null=True)),
                (
                    "door",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="discrepancies",
                        to="hub.door",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("person_id", "door"), name="differs_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                ("detail", models.TextField()),
                ("raised", models.DateTimeField(default=django.utils.timezone.now)),
                ("cleared", models.DateTimeField(db_index=True, null=True)),
                (
                    "door",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="alerts",
                        to="hub.door",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.comparison.Coalesce(
                            "door", 0, output_field=models.BigIntegerField()
                        ),
                        models.F("kind"),
                        condition=models.Q(("cleared__isnull", True)),
                        name="raised_once",
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="person",
            index=models.Index(fields=["name_key", "id"], name="people_by_name"),
        ),
        migrations.AddConstraint(
            model_name="journal",
            constraint=models.UniqueConstraint(fields=("door", "journal_id"), name="one_journal"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["time", "id"], name="events_by_time"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["door", "time", "id"], name="events_by_door"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["person", "time", "id"], name="events_by_person"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["result", "time", "id"], name="events_by_result"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["what", "time", "id"], name="events_by_what"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(
                fields=("journal", "seq", "entry_id"), name="stored_once"
            ),
        ),
        migrations.AddIndex(
            model_name="placement",
            index=models.Index(
                fields=["door", "addition_version", "fingerprint"], name="additions"
            ),
        ),
        migrations.AddIndex(
            model_name="placement",
            index=models.Index(
                condition=models.Q(("urgent_version__gt", 0)),
                fields=["door", "urgent_version"],
                name="urgent",
            ),
        ),
        migrations.AddIndex(
            model_name="placement",
            index=models.Index(
                condition=models.Q(("confirmed__isnull", True), ("withdrawn__isnull", False)),
                fields=["door"],
                name="unconfirmed",
            ),
        ),
        migrations.AddConstraint(
            model_name="placement",
            constraint=models.UniqueConstraint(fields=("person", "door"), name="placed_once"),
        ),
    ]

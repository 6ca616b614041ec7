"""A placement names groups, not doors. `services.database` makes the new ones."""

from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models
from django.db.models.functions import Cast, Replace


def carry_over(apps: Any, editor: Any) -> None:
    in_hex = Replace(Cast("person_id", models.TextField()), models.Value("-"))
    apps.get_model("hub", "Withdrawal").objects.update(people=in_hex)
    apps.get_model("hub", "Site").objects.update(placed_by="")
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()  # a table with checks to come cannot be altered


class Migration(migrations.Migration):
    dependencies = [("hub", "0006_recipients_and_second_factor")]

    operations = [
        migrations.AddField("site", "rights_version", models.BigIntegerField(default=0)),
        migrations.AddField("site", "bucket_versions", models.JSONField(default=dict)),
        migrations.AddField("withdrawal", "people", models.TextField(default="")),
        migrations.AddField("withdrawal", "urgent", models.BooleanField(default=True)),
        migrations.RunPython(carry_over, migrations.RunPython.noop),
        migrations.RemoveField("withdrawal", "person_id"),
        migrations.RemoveField("withdrawal", "bucket"),
        migrations.AlterField(
            "confirmation",
            "door",
            models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="hub.door",
            ),
        ),
        migrations.AlterField(
            "confirmation",
            "time",
            models.DateTimeField(db_index=True, default=django.utils.timezone.now),
        ),
        migrations.AddIndex(
            "confirmation", models.Index(fields=["door", "version"], name="confirmations_by_door")
        ),
        migrations.DeleteModel("Placement"),
        migrations.CreateModel(
            name="Placement",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="placement",
                        serialize=False,
                        to="hub.person",
                    ),
                ),
                ("entitlement", models.TextField()),
                ("has_face", models.BooleanField()),
                ("bucket", models.SmallIntegerField(db_index=True)),
                ("fingerprint", models.BigIntegerField()),
            ],
        ),
    ]

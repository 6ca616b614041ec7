"""A placement is called an assignment. Its table keeps its name."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0014_trusted_setup")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Placement", "Assignment"),
                migrations.AlterModelTable("Assignment", "hub_placement"),
                migrations.AlterField(
                    "assignment",
                    "person",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="assignment",
                        serialize=False,
                        to="hub.person",
                    ),
                ),
            ]
        ),
    ]

"""Some things are renamed in the code. Their tables and columns keep their names."""

from typing import Any

from django.db import migrations, models
from django.db.migrations.operations.base import Operation


def renamed(model: str, column: str, name: str, **options: Any) -> tuple[Operation, Operation]:
    field: Any = models.CharField(db_column=column, **options)
    return migrations.RenameField(model, column, name), migrations.AlterField(model, name, field)


class Migration(migrations.Migration):
    dependencies = [("hub", "0023_walk_tests")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Stamp", "Revision"),
                migrations.AlterModelTable("Revision", "hub_stamp"),
                *renamed("door", "stamp", "revision", max_length=32, default=""),
                *renamed("board", "in_step_stamp", "in_step_revision", max_length=32, null=True),
                *renamed("site", "placed_by", "assigned_by", max_length=40, default=""),
                *renamed("delivery", "channel", "transport", max_length=8),
            ]
        )
    ]

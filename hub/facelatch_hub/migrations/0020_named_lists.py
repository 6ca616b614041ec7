from typing import Any

from django.db import migrations, models


def check_constraints(_: Any, editor: Any) -> None:
    """PostgreSQL alters no table with checks still to come."""
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("hub", "0019_webhook_cursors")]

    operations = [
        migrations.CreateModel(
            "ListEntry",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        "hub.person", models.CASCADE, db_index=False, related_name="list_entries"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
            ],
        ),
        migrations.AddConstraint(
            "listentry", models.UniqueConstraint(fields=["person", "name"], name="listed_once")
        ),
        # Those with a number are the usual list's without an entry, until another list names them.
        migrations.RunSQL(
            "INSERT INTO hub_listentry (person_id, name) SELECT id, 'Staff' FROM hub_person "
            "WHERE imported AND employee_key IS NULL",
            migrations.RunSQL.noop,
        ),
        migrations.RunPython(check_constraints, migrations.RunPython.noop),
        migrations.RemoveField("person", "imported"),
    ]

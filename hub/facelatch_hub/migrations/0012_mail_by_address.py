from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def link_schedules(apps: Any, editor: Any) -> None:
    """A filter whose area or person is gone stays as it is, until the schedule is edited."""
    areas = {each.name.casefold(): each for each in apps.get_model("hub", "Area").objects.all()}
    people = apps.get_model("hub", "Person").objects
    for kept in apps.get_model("hub", "ReportSchedule").objects.all():
        kept.area = areas.get(kept.filters.get("area", "").casefold())
        kept.person = people.filter(pk=kept.filters.get("person")).first()
        kept.filters = {
            key: each for key, each in kept.filters.items() if not getattr(kept, key, None)
        }
        kept.save()
    editor.connection.check_constraints()  # PostgreSQL indexes no table with checks still to come


def _link(model: str) -> Any:
    return models.ForeignKey(
        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="schedules", to=model
    )


class Migration(migrations.Migration):
    dependencies = [("hub", "0011_second_factor_devices")]

    operations = [
        migrations.AddField("delivery", "address", models.CharField(default="", max_length=254)),
        migrations.AddField("reportschedule", "owed", models.JSONField(default=list)),
        migrations.AddField("reportschedule", "area", _link("hub.area")),
        migrations.AddField("reportschedule", "person", _link("hub.person")),
        migrations.RunPython(link_schedules, migrations.RunPython.noop),
    ]

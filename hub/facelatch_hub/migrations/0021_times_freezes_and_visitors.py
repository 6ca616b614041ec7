from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0020_named_lists")]

    operations = [
        migrations.AddField("person", "from_time", models.TimeField(null=True)),
        migrations.AddField("person", "until_time", models.TimeField(null=True)),
        migrations.AddField("person", "frozen_from", models.DateField(null=True)),
        migrations.AddField("person", "frozen_until", models.DateField(null=True)),
        migrations.AddField("person", "visitor", models.BooleanField(default=False)),
        migrations.AddField("assignment", "rounding", models.BigIntegerField(default=0)),
        # As the console's form for a visitor left them.
        migrations.RunSQL(
            "UPDATE hub_person SET visitor = TRUE WHERE valid_until IS NOT NULL "
            "AND retention_days IS NOT NULL AND employee_key IS NULL",
            migrations.RunSQL.noop,
        ),
    ]

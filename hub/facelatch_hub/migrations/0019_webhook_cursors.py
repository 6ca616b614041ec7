from django.db import migrations, models
from django.utils import timezone


class Migration(migrations.Migration):
    dependencies = [("hub", "0018_enrolment_by_use")]

    operations = [
        migrations.CreateModel(
            "WebhookCursor",
            [
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("after", models.BigIntegerField()),
                ("due", models.DateTimeField(default=timezone.now)),
                ("failures", models.IntegerField(default=0)),
                ("failure", models.TextField(default="")),
            ],
        )
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0009_events_by_arrival")]

    operations = [
        migrations.AddField("board", "setup", models.TextField(default="")),
        migrations.AddField("board", "setup_changed", models.DateTimeField(null=True)),
    ]

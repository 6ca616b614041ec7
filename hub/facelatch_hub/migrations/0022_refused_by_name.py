from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0021_times_freezes_and_visitors")]

    operations = [
        migrations.AddField("person", "suspended", models.DateField(null=True)),
        migrations.AddField("assignment", "refused", models.BooleanField(default=False)),
    ]

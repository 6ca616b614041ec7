from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0022_refused_by_name")]

    operations = [
        migrations.AddField("command", "sight", models.TextField(default="")),
        migrations.AddField("command", "outline", models.TextField(default="")),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0015_assignments")]

    operations = [
        migrations.AddField("person", "email", models.CharField(max_length=254, null=True)),
        migrations.AddField("person", "note", models.CharField(max_length=500, null=True)),
    ]

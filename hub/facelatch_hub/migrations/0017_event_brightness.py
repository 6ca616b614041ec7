from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0016_email_and_note")]

    operations = [migrations.AddField("event", "brightness", models.FloatField(null=True))]

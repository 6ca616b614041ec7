from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0008_enrolment_sessions")]

    operations = [
        migrations.AddIndex(
            "event",
            models.Index(
                fields=["what", "received"],
                name="events_by_arrival",
                condition=models.Q(what="doorbell")
                | models.Q(what="lockdown")
                | models.Q(what="lockdown_lifted"),
            ),
        )
    ]

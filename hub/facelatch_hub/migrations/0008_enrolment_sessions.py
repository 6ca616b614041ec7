import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hub", "0007_entitlements")]

    operations = [
        migrations.RenameModel("Sitting", "EnrolmentSession"),
        migrations.AlterField(
            model_name="enrolmentsession",
            name="person",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="enrolment_sessions",
                to="hub.person",
            ),
        ),
        migrations.AlterField(
            model_name="enrolmentsession",
            name="command",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="enrolment_session",
                to="hub.command",
            ),
        ),
    ]

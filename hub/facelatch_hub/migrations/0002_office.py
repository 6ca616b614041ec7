import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("hub", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ColumnMapping",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200, unique=True)),
                ("heading", models.CharField(max_length=200)),
                ("meaning", models.CharField(default="", max_length=20)),
                ("values", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="ReportSchedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("report", models.CharField(max_length=20)),
                ("filters", models.JSONField(default=dict)),
                (
                    "every",
                    models.CharField(
                        choices=[("day", "Day"), ("week", "Week"), ("month", "Month")], max_length=8
                    ),
                ),
                ("recipients", models.JSONField()),
                ("next_day", models.DateField()),
                ("due", models.DateTimeField()),
                ("failure", models.TextField(default="")),
            ],
        ),
        migrations.AddField(
            model_name="alert",
            name="muted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="auditentry",
            name="changes",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="erasure",
            name="name_hash",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="erasure",
            name="number_hash",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="person",
            name="imported",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="person",
            name="left",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="account",
            name="role",
            field=models.CharField(
                choices=[
                    ("viewer", "Viewer"),
                    ("operator", "Operator"),
                    ("administrator", "Administrator"),
                    ("auditor", "Auditor"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="token",
            name="role",
            field=models.CharField(
                choices=[
                    ("viewer", "Viewer"),
                    ("operator", "Operator"),
                    ("administrator", "Administrator"),
                    ("auditor", "Auditor"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="Mute",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("until", models.DateTimeField()),
                ("started", models.DateTimeField()),
                ("actor", models.CharField(max_length=100)),
                ("reason", models.CharField(default="", max_length=200)),
                (
                    "door",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="hub.door",
                    ),
                ),
            ],
        ),
    ]

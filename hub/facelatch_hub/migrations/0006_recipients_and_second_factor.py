import unicodedata
from typing import Any

from django.db import migrations, models

_PLAIN = str.maketrans("øłđðħı’‘ʼ`‐‑–", "olddhi''''---") | str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th"}
)


def fold_names(apps: Any, _: Any) -> None:
    people = apps.get_model("hub", "Person").objects
    for person_id, name, old in list(people.values_list("pk", "name", "name_key")):
        parts = unicodedata.normalize("NFKD", name.casefold().replace("´", "'"))
        key = "".join(sign for sign in parts if not unicodedata.combining(sign)).translate(_PLAIN)
        if key != old:
            people.filter(pk=person_id).update(name_key=key)


class Migration(migrations.Migration):
    dependencies = [
        ("hub", "0005_card_readings"),
    ]

    operations = [
        migrations.CreateModel(
            name="Recipient",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("address", models.CharField(max_length=254, unique=True)),
                ("severities", models.JSONField()),
            ],
        ),
        migrations.AddField(
            model_name="account",
            name="last_code_step",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="account",
            name="recovery_codes",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="account",
            name="second_factor",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="delivery",
            name="severity",
            field=models.CharField(default="warning", max_length=8),
        ),
        migrations.RunPython(fold_names, migrations.RunPython.noop),
    ]

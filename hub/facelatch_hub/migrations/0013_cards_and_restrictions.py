"""A card becomes a row with a status and a format, and restrictions get a log."""

import json
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

from facelatch.door.cards import FORMATS, as_read, format_of
from facelatch_hub.boot import current


def cards_to_rows(apps: Any, editor: Any) -> None:
    Board, Card, Person, Site = (
        apps.get_model("hub", n) for n in ("Board", "Card", "Person", "Site")
    )
    names = set(current().config.cards.formats)
    for report in (
        Board.objects.filter(retired=None).exclude(report="").values_list("report", flat=True)
    ):
        names.update(json.loads(report).get("status", {}).get("card_formats", ()))
    formats, rows = [name for name in FORMATS if name in names], {}
    for person_id, first, others, lost in Person.objects.values_list(
        "pk", "card", "other_cards", "lost_cards"
    ):
        for status, numbers in (("active", [first, *others] if first else []), ("lost", lost)):
            for number in numbers:
                name = format_of(number, formats)
                rows[number] = Card(
                    person_id=person_id, number=number, format=name or "", status=status
                )
    if any(each.format and not FORMATS[each.format].facility_bits for each in rows.values()):
        Site.objects.update(exact_cards=True, placed_by="")
        for each in rows.values():
            if each.format and as_read(each.number, each.format) not in rows:
                each.number = as_read(each.number, each.format)
    Card.objects.bulk_create(rows.values(), batch_size=500)
    editor.connection.check_constraints()  # PostgreSQL alters no table with checks still to come


def rows_to_cards(apps: Any, editor: Any) -> None:
    for person in apps.get_model("hub", "Person").objects.exclude(card_rows=None):
        live, lost = (
            [e.number for e in person.card_rows.filter(status=s)] for s in ("active", "lost")
        )
        person.card, person.other_cards, person.lost_cards = (
            next(iter(live), None),
            live[1:],
            lost[-10:],
        )
        person.save()
    editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("hub", "0012_mail_by_address")]

    operations = [
        migrations.CreateModel(
            name="Card",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.CharField(max_length=41, unique=True)),
                ("format", models.CharField(default="", max_length=16)),
                (
                    "status",
                    models.CharField(
                        choices=[("active", "Active"), ("lost", "Lost")],
                        default="active",
                        max_length=8,
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="card_rows",
                        to="hub.person",
                    ),
                ),
            ],
            options={"ordering": ("id",)},
        ),
        migrations.CreateModel(
            name="Restriction",
            fields=[
                ("id", models.CharField(max_length=16, primary_key=True, serialize=False)),
                ("time", models.DateTimeField(db_index=True)),
                ("kind", models.CharField(max_length=16)),
                ("subject", models.CharField(db_index=True, max_length=64)),
                ("state", models.JSONField()),
                ("inferred", models.BooleanField(default=False)),
                ("replayed", models.BooleanField(default=False)),
            ],
        ),
        migrations.AddField("site", "exact_cards", models.BooleanField(default=False)),
        migrations.AddField("door", "lockdown_known", models.BooleanField(default=True)),
        migrations.AddField(
            "person", "awaited_number", models.CharField(db_index=True, max_length=64, null=True)
        ),
        migrations.AlterField(
            "withdrawal",
            "kind",
            models.CharField(
                choices=[
                    ("removed", "Removed"),
                    ("face", "Face"),
                    ("card", "Card"),
                    ("changed", "Changed"),
                ],
                max_length=8,
            ),
        ),
        migrations.RunPython(cards_to_rows, rows_to_cards),
        migrations.RemoveField("person", "card"),
        migrations.RemoveField("person", "other_cards"),
        migrations.RemoveField("person", "lost_cards"),
    ]

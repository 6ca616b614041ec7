"""A board's successor gets only what the board said first, or an administrator has seen."""

import json
from typing import Any

from django.db import migrations, models


def trust_what_has_not_changed(apps: Any, editor: Any) -> None:
    for board in apps.get_model("hub", "Board").objects.exclude(report=""):
        own = json.loads(board.report).get("own")
        if own is None:  # a door of 0.1.0 has yet to say
            continue
        board.trusted_setup, board.trusted_settings = "", {}
        if board.setup_changed is None:
            board.trusted_setup = board.setup
            board.trusted_settings = {key: value for key, value in own.items() if value is not None}
        board.save()


class Migration(migrations.Migration):
    dependencies = [("hub", "0013_cards_and_restrictions")]

    operations = [
        migrations.AddField("board", "trusted_setup", models.TextField(default="")),
        migrations.AddField("board", "trusted_settings", models.JSONField(null=True)),
        migrations.RunPython(trust_what_has_not_changed, migrations.RunPython.noop),
    ]

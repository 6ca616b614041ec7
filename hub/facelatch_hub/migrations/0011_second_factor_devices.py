import base64
from typing import Any

from django.db import migrations


def move_second_factors(apps: Any, editor: Any) -> None:
    """The secret stays encrypted as it was, so this needs no key."""
    devices = apps.get_model("otp_totp", "TOTPDevice").objects
    for account in apps.get_model("hub", "Account").objects.exclude(second_factor=None):
        key = base64.b64encode(account.second_factor).decode()
        devices.create(user_id=account.pk, key=key, last_t=account.last_code_step)
    editor.connection.check_constraints()  # PostgreSQL alters no table with checks still to come


class Migration(migrations.Migration):
    dependencies = [("hub", "0010_setup_for_a_successor"), ("otp_totp", "0003_add_timestamps")]

    operations = [
        migrations.CreateModel(
            "SecondFactor",
            fields=[],
            options={"proxy": True, "indexes": [], "constraints": []},
            bases=("otp_totp.totpdevice",),
        ),
        migrations.RunPython(move_second_factors, migrations.RunPython.noop),
        migrations.RemoveField("account", "second_factor"),
        migrations.RemoveField("account", "last_code_step"),
    ]

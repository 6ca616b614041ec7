"""Second factors and mailed reports, as the last release stored them."""

import time

import pyotp
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from facelatch_hub import creation
from facelatch_hub.accounts import accounts, second_factor
from facelatch_hub.backups import backup
from facelatch_hub.backups import database as tables
from facelatch_hub.models import ReportSchedule
from hub_rig import ADMIN

RELEASED = [("hub", "0010_setup_for_a_successor")]


def test_they_outlast_an_upgrade_and_then_a_restore(idle, database):
    hub, app = idle.hub, pyotp.TOTP(pyotp.random_base32())
    if database:
        connection.cursor().execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    else:
        connection.close()
        hub.home.database.unlink()
    tables.migrate(RELEASED)
    old = MigrationLoader(None).project_state(RELEASED).apps.all_models["hub"]
    old["site"].objects.create(key_fingerprint=hub.keys.fingerprint)
    old["account"].objects.create(
        username="guard",
        role="operator",
        second_factor=hub.keys.encrypt(app.secret.encode(), "second factor of guard"),
        last_code_step=int((began := time.time()) // 30),
        recovery_codes=["88d4266fd4e6338d13b845fcf289579d209c897823b9217da3e161936f031589"],
    )
    area, due = old["area"].objects.create(name="Hall"), timezone.now()
    old["reportschedule"].objects.create(
        name="Muster",
        report="inside",
        filters={"area": "hall"},
        recipients=[],
        next_day=due.date(),
        due=due,
    )
    tables.prepare()
    assert ReportSchedule.objects.values_list("area", "filters").get() == (area.pk, {})
    assert not second_factor.accepts(accounts.get("guard"), app.at(began))  # it was used

    backup.create(ADMIN, file := idle.folder / "hub.backup", "a passphrase for tests")
    url = database.get("url")
    creation.restore(
        hub.home, file, "a passphrase for tests", "test", replace=True, database_url=url
    )
    tries = ["", app.at(time.time() + 30), "AB-CD", "AB-CD"]
    assert [second_factor.accepts(accounts.get("guard"), t) for t in tries] == [
        False,
        True,
        True,
        False,
    ]

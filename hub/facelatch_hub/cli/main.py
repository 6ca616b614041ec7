"""The `facelatch-hub` command."""

import os
import sys

from django.db import DatabaseError

from facelatch.cli.options import complain, run_app
from facelatch_hub.access import cli as groups
from facelatch_hub.accounts import cli as accounts
from facelatch_hub.alerts import cli as alerts
from facelatch_hub.backups import cli as backup
from facelatch_hub.cli import demo, doctor, hub, privileges
from facelatch_hub.cli.options import new_group
from facelatch_hub.credentials.cli import credentials, enroll
from facelatch_hub.doors.cli import areas, control, doors, networks
from facelatch_hub.doors.cli import status as watch
from facelatch_hub.events.cli import logs, passage
from facelatch_hub.members import cli as members
from facelatch_hub.people import cli as people
from facelatch_hub.reports import cli as reports
from facelatch_hub.sync import cli as review

app = new_group("Enrol once, sync to every door, and watch the fleet.")
for command in (
    hub.init,
    hub.serve,
    hub.worker,
    watch.status,
    logs.events,
    logs.audit,
    reports.report,
    doors.add_door,
    doors.replace_door,
    doors.revoke_door,
    doors.add_listener,
    doors.revoke_listener,
    enroll.enroll,
    control.unlock,
    control.hold_open,
    control.lockdown,
    passage.muster,
    passage.forgive,
    passage.sign_out,
    passage.rings,
    control.settings,
    control.roll_out,
    review.review,
    backup.backup,
    backup.restore,
    alerts.webhooks,
    doctor.doctor,
    doctor.authority,
    hub.check,
    hub.schemas,
    demo.demo,
):
    app.command()(command)
people.app.command()(members.drop_looks)
app.add_typer(people.app, name="people")
app.add_typer(members.invitations_app, name="invitations")
app.add_typer(members.consent_app, name="consent")
app.add_typer(credentials.cards, name="cards")
app.add_typer(credentials.pin, name="pin")
app.add_typer(areas.app, name="areas")
app.add_typer(groups.app, name="groups")
app.add_typer(networks.app, name="networks")
app.add_typer(alerts.app, name="alerts")
app.add_typer(reports.schedules, name="schedules")
app.add_typer(accounts.accounts, name="accounts")
app.add_typer(accounts.tokens, name="tokens")


def main() -> None:
    before = os.umask(0o077)
    if privileges.are_held():
        privileges.drop_in_every_command(app)
    try:
        run_app(app, "facelatch-hub")
    except DatabaseError as error:
        complain(f"the database cannot be used: {' '.join(str(error).split())}", "facelatch-hub")
        sys.exit(2)
    finally:
        os.umask(before)

"""How a door or a person stands, in a word and a colour."""

from django.utils import timezone

from facelatch.messages.sync import Action
from facelatch_hub.alerts.alert_words import gravity
from facelatch_hub.console import in_force
from facelatch_hub.console.words import Told, of_alert
from facelatch_hub.doors.fleet import DoorView
from facelatch_hub.models import Person


def of_door(view: DoorView) -> Told:
    """Its lock, which no alert may hide. Those are among its notes."""
    if view.connection == "revoked":
        return Told("quiet", "Revoked")
    if view.connection == "offline":
        return Told("bad", "Offline")
    if view.report is None:
        return Told("info", "Waiting to join")
    status = view.report.status
    if status.mode == "fire":
        return Told("bad", "Fire alarm")
    if status.mode == "lockdown":
        return Told("bad", "Lockdown, but open" if status.contact == "open" else "Lockdown")
    if "forced_open" in status.alarms:
        return Told("bad", "Forced open")
    if "held_open" in status.alarms:
        return Told("bad", "Left open")
    if status.mode == "hold_open":
        return Told("warn", "Kept unlocked")
    if status.contact == "open":
        return Told("info", "Open")
    if status.lock == "released":
        return Told("info", "Unlocked")
    if status.camera == "starting":
        return Told("info", "Locked, starting" if status.lock == "locked" else "Starting")
    return Told(
        "quiet" if view.alerts else "good", "Locked" if status.lock == "locked" else "Online"
    )


def notes_on(view: DoorView) -> list[Told]:
    """What someone should know of it, worst first."""
    alerts = sorted(view.alerts, key=gravity)
    critical = [of_alert(alert) for alert in alerts if gravity(alert)[0] == 0]
    notes = list(map(of_alert, alerts[len(critical) :]))
    if view.connection == "offline" and not any(each.kind == "silent" for each in view.alerts):
        notes.insert(0, Told("bad", "Not connected", "Check its power and network cable."))
    if hold := in_force.hold_at(view):
        notes.insert(0, hold)
    locked_down = in_force.is_locked_down(view)
    if view.door.board and view.door.lockdown and not locked_down:
        notes.insert(0, Told("warn", "Lockdown not yet in force", "The door has not confirmed it."))
    if locked_down and view.report and not view.door.lockdown:
        here = "It was set at the door itself, and must be lifted there."
        why = "The door has not confirmed lifting it." if view.report.policy.lockdown else here
        notes.insert(0, Told("warn", "Still in lockdown", why))
    if count := view.unconfirmed_removals:
        headline = f"{count:,} removal{'s' * (count > 1)} not yet confirmed"
        notes.append(Told("warn", headline, "Until then the door may still admit them."))
    if suspension := in_force.suspension_at(view):
        notes.append(suspension)
    return critical + notes


def obstacle(view: DoorView, action: Action) -> str | None:
    """Why the door would not take this command now."""
    if view.connection != "online" or view.report is None:
        return "It is not online."
    if action == "walk_test":
        return obstacle(view, "enrol")
    if action not in view.report.allows:
        return "This is switched off at the door. Your installer can allow it."
    if action == "read_card":
        return None if view.report.status.card_formats else "It has no card reader."
    if action == "enrol":
        return None if view.report.status.camera == "ok" else "Its camera is not ready."
    return "It is in lockdown." if view.report.status.mode == "lockdown" else None


def of_person(person: Person) -> Told:
    now, period = timezone.localtime(), person.period
    if person.left:
        return Told("quiet", "Left")
    if not person.enabled:
        return Told("quiet", "Switched off")
    if period.has_ended(now):
        return Told("quiet", "Expired")
    if period.is_frozen(now.date()):
        return Told("info", "Frozen")
    if period.refusal(now):
        return Told("info", "Starts later")
    if not person.groups.all():
        return Told("warn", "In no group")
    if not (person.enrolled or person.card):
        return Told("warn", "No face yet")
    return Told("good", "Active")

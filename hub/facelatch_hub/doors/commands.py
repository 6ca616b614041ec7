"""Unlock and hold-open. Each is for now or never."""

from datetime import timedelta
from typing import Literal
from uuid import UUID

from django.utils import timezone

from facelatch.messages.commands import MAX_SECONDS
from facelatch.messages.sync import Action
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.doors import doors
from facelatch_hub.errors import HubError, Invalid, NotFound
from facelatch_hub.models import Command, Door, Role

VALID = timedelta(seconds=10)

LockAction = Literal["unlock", "hold_open", "resume_hours"]


def send(actor: Actor, door_name: str, action: LockAction, seconds: float = 0) -> Command:
    """Returns at once: `get` it again until it is `finished`. A hold of 0 s ends a hold."""
    with changing(actor, Role.OPERATOR):
        if not 0 <= seconds <= MAX_SECONDS:
            raise Invalid("a hold lasts from 0 seconds to 7 days", "seconds")
        door = doors.get(door_name)
        report = door.board and door.board.latest
        if action == "resume_hours" and not (report and report.status.hours_suspended):
            raise HubError(f"the unlocked hours of {door.name} are not suspended")
        hold = action == "hold_open"
        actor.record(action, f"for {seconds:g} s" if hold else "", door=door)
        return queue(actor, door, action, seconds if hold else 0)


def queue(actor: Actor, door: Door, action: Action, seconds: float = 0) -> Command:
    """Within `changing`."""
    if not (door.board and door.board.online):
        raise HubError(f"{door.name} is not online, and a command never waits for a door")
    return Command.objects.create(
        door=door, action=action, seconds=seconds, sender=actor.name, expires=timezone.now() + VALID
    )


def cancel(actor: Actor, command: Command) -> None:
    """Within `changing`. A door that has begun the scan is told to stop."""
    unsent = Command.objects.filter(pk=command.pk, state=Command.State.WAITING)
    if not unsent.update(state=Command.State.EXPIRED):
        stop_scan(actor, command.door)


def stop_scan(actor: Actor, door: Door) -> None:
    """Within `changing`."""
    if door.board and door.board.online:
        queue(actor, door, "cancel")


def get(command_id: UUID) -> Command:
    if command := Command.objects.select_related("door").filter(pk=command_id).first():
        return settled(command)
    raise NotFound(f"there is no command with the id {command_id}")


def settled(command: Command) -> Command:
    """One that is overdue is closed here, since there may be no worker left to do it."""
    waiting_s = command.seconds if command.action in ("enrol", "read_card", "walk_test") else 0
    answer_by = command.expires + VALID + timedelta(seconds=waiting_s)
    unchanged = Command.objects.filter(pk=command.pk, state=command.state)
    left = command.expires - timezone.now()  # too much of it, once the clock has gone back
    if command.state == Command.State.WAITING and not timedelta(0) <= left <= 2 * VALID:
        why = "it was never sent: is `facelatch-hub serve` running, with its broker?"
        unchanged.update(state=Command.State.EXPIRED, detail=why)
    elif command.state == Command.State.SENT and timezone.now() > answer_by:
        unchanged.update(
            state=Command.State.UNANSWERED, detail="the door did not answer", outline=""
        )
    else:
        return command
    command.refresh_from_db(fields=["state", "detail"])
    return command

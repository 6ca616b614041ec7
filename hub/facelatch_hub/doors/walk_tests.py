"""Aiming a door's camera from the hub, and trying it. Nothing opens, and nobody is named."""

from uuid import UUID

from facelatch.messages.sync import WALK_TEST
from facelatch.messages.walk_test import Sight
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.doors import commands, doors
from facelatch_hub.errors import HubError
from facelatch_hub.models import Command, Door, Role

LENGTH_S = 180


def start(actor: Actor, door_name: str) -> Command:
    with changing(actor, Role.ADMINISTRATOR):
        door = doors.get(door_name)
        if (report := door.board and door.board.latest) and WALK_TEST not in report.features:
            raise HubError(f"{door.name} must be upgraded before it can do a walk test")
        if (running := latest(door)) and not running.finished:
            return running
        actor.record("walk_test", door=door)
        return commands.queue(actor, door, "walk_test", LENGTH_S)


def stop(actor: Actor, door_name: str) -> None:
    with changing(actor, Role.ADMINISTRATOR):
        if (running := latest(doors.get(door_name))) and not running.finished:
            commands.cancel(actor, running)


def latest(door: Door) -> Command | None:
    command = door.commands.filter(action="walk_test").order_by("created").last()
    return command and commands.settled(command)


def sight_of(command: Command) -> Sight:
    outline = command.outline.split() if not command.finished else ()
    return Sight.model_validate_json(command.sight or "{}").model_copy(update={"depth": outline})


def receive(door: Door, command_id: UUID, sight: Sight) -> None:
    running = door.commands.filter(pk=command_id, action="walk_test", state=Command.State.SENT)
    running.update(sight=sight.model_dump_json(exclude={"depth"}), outline=" ".join(sight.depth))

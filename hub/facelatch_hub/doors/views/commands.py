"""Unlocking and lockdown. Each is asked about first."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from facelatch_hub.access import policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.common import formatting
from facelatch_hub.console import in_force
from facelatch_hub.console.pages import Question, Request, agreed, ask, found, page
from facelatch_hub.doors import commands, doors
from facelatch_hub.doors.forms import HoldForm
from facelatch_hub.models import Group, Role

_LOCKDOWN = (
    "Nobody will be let in, by face, card or from here, until it is lifted. "
    "Exit buttons and the fire alarm still release the lock."
)


@page(Role.OPERATOR)
def unlock(request: Request, name: str) -> HttpResponse:
    if agreed(request):
        return _send(request, name, "unlock")
    consequence = "Whoever stands there can come in. It locks again by itself."
    return ask(request, Question(f"Unlock {name}?", consequence, "Unlock"), _door(name))


@page(Role.OPERATOR)
def hold(request: Request, name: str) -> HttpResponse:
    form = HoldForm.of(request)
    if form.is_valid():
        return _send(request, name, "hold_open", form.cleaned_data["seconds"])
    consequence = "Anyone can come in, unchecked, until the time is up."
    question = Question(f"Keep {name} unlocked?", consequence, "Keep unlocked")
    return ask(request, question, _door(name), form)


@page(Role.OPERATOR)
def end_hold(request: Request, name: str) -> HttpResponse:
    if agreed(request):
        return _send(request, name, "hold_open", 0)
    consequence = "People will need their face or card again."
    return ask(request, Question(f"Lock {name} again?", consequence, "Lock"), _door(name))


@page(Role.OPERATOR)
def resume_hours(request: Request, name: str) -> HttpResponse:
    if agreed(request):
        return _send(request, name, "resume_hours")
    consequence = "It unlocks now. Anyone can come in, unchecked, until its hours end."
    question = Question(f"Resume the unlocked hours of {name}?", consequence, "Resume")
    return ask(request, question, _door(name))


@page(Role.OPERATOR)
def lockdown(
    request: Request, active: bool, name: str | None = None, group_id: int | None = None
) -> HttpResponse:
    """Of a door, of a group's doors, or else of all."""
    names, where, back = None, "every door", reverse("doors")
    if name is not None:
        names, where, back = [name], name, _door(name)
    elif group_id is not None:
        group = found(Group, group_id)
        names, where = policy.doors_of(group.name), f"the doors of {group.name}"
    if agreed(request):
        set_lockdown(request.actor, names, active)
        return redirect(back)
    if active:
        return ask(request, Question(f"Lock down {where}?", _LOCKDOWN, "Lock down", True), back)
    consequence = "People will be let in as usual."
    if unlocking := in_force.unlocked_by_lifting(names):
        consequence += (
            f" {formatting.listed(unlocking)} will unlock at once for anyone, by "
            f"{'its' if len(unlocking) == 1 else 'their'} hours."
        )
    return ask(request, Question(f"Lift the lockdown of {where}?", consequence, "Lift"), back)


def _door(name: str) -> str:
    return reverse("door", args=[doors.get(name).name])


def _send(
    request: Request, name: str, action: commands.LockAction, seconds: float = 0
) -> HttpResponse:
    command = commands.send(request.actor, name, action, seconds)
    return redirect(f"{_door(name)}?command={command.pk}")

"""Adding a door, its settings, replacing its computer, and revoking it."""

import base64

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.urls import reverse

from facelatch.messages.upkeep import Invitation
from facelatch_hub.access import policy, previews
from facelatch_hub.access.forms.rules import DoorRules, RulesForm
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, page, show, was_warned
from facelatch_hub.doors import areas, board_replacement, doors
from facelatch_hub.doors.forms import DescriptionForm, DoorForm, InvitationForm
from facelatch_hub.doors.views.doors import view_of
from facelatch_hub.models import Role


@page(Role.ADMINISTRATOR)
def add(request: Request) -> HttpResponse:
    form = DoorForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            name, description = form.cleaned_data["name"], form.cleaned_data["description"]
            return _guide(request, name, doors.add(request.actor, name, description, form.login()))
    return show(request, "doors/add", form=form)


@page(Role.ADMINISTRATOR)
def joining(request: Request, name: str) -> HttpResponse:
    return _guide(request, name, None)


@page(Role.ADMINISTRATOR)
def settings(request: Request, name: str) -> HttpResponse:
    door = doors.get(name)
    form = DescriptionForm.of(request, initial={"description": door.description})
    if form.is_valid():
        with form.taking_refusals():
            doors.describe(request.actor, name, form.cleaned_data["description"])
            return done(request, "Saved.", "door", name)
    return show(request, "doors/settings", door=door, form=form)


@page(Role.ADMINISTRATOR)
def rules(request: Request, name: str) -> HttpResponse:
    door = doors.get(name)
    form = RulesForm.of(request, before=DoorRules.of(door))
    if form.is_valid():
        with form.taking_refusals():
            losses = previews.of_settings([name], form.changed_settings())
            if losses and not was_warned(request, losses):
                return show(request, "doors/rules", door=door, form=form, losses=losses)
    if form.is_valid():
        with form.taking_refusals(), transaction.atomic():
            outer, inner = (form.cleaned_data[side] or None for side in ("outer", "inner"))
            policy.change_settings(request.actor, [name], form.changed_settings())
            areas.connect(request.actor, name, outer, inner)
            return done(
                request, "Saved. This page says if the door does not take it.", "door", name
            )
    return show(request, "doors/rules", door=door, form=form)


@page(Role.ADMINISTRATOR)
def replace(request: Request, name: str) -> HttpResponse:
    door, form = doors.get(name), InvitationForm.of(request)
    silent = not (door.board and door.board.report)  # so the last board's word is final
    if changes := board_replacement.unseen_changes(door) if silent else []:
        form.fields["as_reported"] = forms.BooleanField(
            label="Pass on these changes, which our installer made at the last board",
            required=False,
            help_text="; ".join(changes),
        )
    if form.is_valid():
        with form.taking_refusals():
            seen = form.cleaned_data.get("as_reported", False)
            invitation = doors.replace(request.actor, name, form.login(), as_reported=seen)
            return _guide(request, name, invitation)
    consequence = (
        "Its present computer, and any earlier file, will stop working with this hub. "
        "The door keeps its name, groups and history."
    )
    question = Question(f"Make a new join file for {name}?", consequence, "Make a new file", True)
    return ask(request, question, reverse("door", args=[door.name]), form)


@page(Role.ADMINISTRATOR)
def revoke(request: Request, name: str) -> HttpResponse:
    back = reverse("door", args=[doors.get(name).name])
    if agreed(request):
        doors.revoke(request.actor, name)
        return done(request, f"{name} is revoked.", back)
    consequence = (
        "The hub will stop hearing it. If it is still connected it erases its people, and then "
        "admits nobody. Its history stays."
    )
    return ask(request, Question(f"Revoke {name}?", consequence, "Revoke", True), back)


def _guide(request: Request, name: str, invitation: Invitation | None) -> HttpResponse:
    """The hub keeps no invitation, so this page is its only copy."""
    file = invitation and base64.b64encode(invitation.model_dump_json().encode()).decode()
    view = view_of(name)
    withheld = board_replacement.why_withheld(view.door)
    return show(request, "doors/joining", view=view, door=view.door, file=file, withheld=withheld)

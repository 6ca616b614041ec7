"""Groups: which doors, in which hours."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from facelatch_hub.access import groups, previews
from facelatch_hub.console.pages import Question, Request, agreed, ask, page, show, was_warned
from facelatch_hub.errors import NotFound
from facelatch_hub.models import Door, Group, Role
from facelatch_hub.people.forms import GroupForm


def group_of(group_id: int) -> Group:
    if group := Group.objects.filter(pk=group_id).first():
        return group
    raise NotFound("there is no such group")


@page(Role.VIEWER)
def listing(request: Request) -> HttpResponse:
    found = Group.objects.annotate(size=Count("people")).prefetch_related("doors")
    found = found.order_by("name")
    everywhere = list(Door.objects.exclude(board=None))
    lockdowns = {
        group.pk: {door.lockdown for door in (everywhere if group.all_doors else group.doors.all())}
        for group in found
    }
    return show(
        request,
        "groups/list",
        groups=found,
        locked={group_id for group_id, states in lockdowns.items() if True in states},
        unlocked={group_id for group_id, states in lockdowns.items() if False in states},
    )


@page(Role.ADMINISTRATOR)
def edit(request: Request, group_id: int | None = None) -> HttpResponse:
    group = None if group_id is None else group_of(group_id)
    form = GroupForm.of(request, before=group and groups.GroupDetails.of(group))
    if form.is_valid():
        with form.taking_refusals():
            losses = group and previews.of_group(group, groups.revised(group, form.cleaned_data))
            if losses and not was_warned(request, losses):
                return show(request, "groups/edit", form=form, group=group, losses=losses)
            if group:
                group = groups.change(request.actor, group.name, form.cleaned_data)
            else:
                group = groups.add(request.actor, form.cleaned_data)
            messages.success(request, f"{group.name} is saved.")
            return redirect("groups")
    return show(request, "groups/edit", form=form, group=group)


@page(Role.ADMINISTRATOR)
def remove(request: Request, group_id: int) -> HttpResponse:
    group = group_of(group_id)
    if agreed(request):
        groups.remove(request.actor, group.name)
        messages.success(request, f"{group.name} is removed.")
        return redirect("groups")
    effects = previews.of_group(group, None) or ["Nobody loses a door, or any hours."]
    consequence = "Its people stay, without the doors and hours that only this group gave them."
    question = Question(f"Remove {group.name}?", consequence, "Remove", True, effects)
    return ask(request, question, reverse("groups"))

"""Groups: which doors, in which hours."""

from django.db.models import Count
from django.http import HttpResponse
from django.urls import reverse

from facelatch_hub.access import groups, previews
from facelatch_hub.access.forms.groups import GroupForm
from facelatch_hub.console.pages import (
    Question,
    Request,
    agreed,
    ask,
    done,
    found,
    page,
    show,
    was_warned,
)
from facelatch_hub.models import Door, Group, Role


@page(Role.VIEWER)
def listing(request: Request) -> HttpResponse:
    every = Group.objects.annotate(size=Count("people")).prefetch_related("doors")
    every = every.order_by("name")
    everywhere = list(Door.objects.exclude(board=None))
    lockdowns = {
        group.pk: {door.lockdown for door in (everywhere if group.all_doors else group.doors.all())}
        for group in every
    }
    return show(
        request,
        "groups/list",
        groups=every,
        locked={group_id for group_id, states in lockdowns.items() if True in states},
        unlocked={group_id for group_id, states in lockdowns.items() if False in states},
    )


@page(Role.ADMINISTRATOR)
def edit(request: Request, group_id: int | None = None) -> HttpResponse:
    group = None if group_id is None else found(Group, group_id)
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
            return done(request, f"{group.name} is saved.", "groups")
    return show(request, "groups/edit", form=form, group=group)


@page(Role.ADMINISTRATOR)
def remove(request: Request, group_id: int) -> HttpResponse:
    group = found(Group, group_id)
    if agreed(request):
        groups.remove(request.actor, group.name)
        return done(request, f"{group.name} is removed.", "groups")
    effects = previews.of_group(group, None) or ["Nobody loses a door, or any hours."]
    consequence = "Its people stay, without the doors and hours that only this group gave them."
    question = Question(f"Remove {group.name}?", consequence, "Remove", True, effects)
    return ask(request, question, reverse("groups"))

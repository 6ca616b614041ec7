"""The fleet, and one door."""

from datetime import timedelta

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.utils import timezone

from facelatch_hub.common.validation import as_uuid
from facelatch_hub.console import activity, in_force
from facelatch_hub.console.pages import Request, page, show
from facelatch_hub.console.standing import obstacle
from facelatch_hub.doors import commands, doors, fleet
from facelatch_hub.events import events
from facelatch_hub.events.forms import Choice
from facelatch_hub.models import Command, Person, Role

ANSWER_SHOWN_FOR = timedelta(seconds=30)
PAGE = 60


def view_of(name: str) -> fleet.DoorView:
    return fleet.overview(doors.get(name).name)[0]


@page(Role.VIEWER)
def overview(request: Request) -> HttpResponse:
    views = fleet.overview()
    serving = [view for view in views if view.door.board]
    serving.sort(key=lambda view: (not view.needs_attention, not view.door.lockdown))
    shown, hours = Paginator(serving, PAGE).get_page(request.GET.get("page")), activity.last_hours()
    counts = activity.count([view.door.pk for view in shown], hours)
    cards = [
        (view, activity.admissions(counts[view.door.pk]), activity.refusals(counts[view.door.pk]))
        for view in shown
    ]
    return show(
        request,
        "doors/overview",
        cards=cards,
        page=shown,
        revoked=[view.door for view in views if not view.door.board],
        online=sum(view.connection == "online" for view in serving),
        troubled=sum(view.needs_attention for view in serving),
        locked_down=sum(view.door.lockdown for view in serving),
        lockdown=in_force.lockdown_of_site(serving),
        **activity.totals(min(hours)),
        people=Person.objects.filter(left=None).count(),
        site_alerts=[alert for alert in fleet.open_alerts() if alert.door_id is None],
        visits=events.page(Choice(outcome="visits"), limit=6),
    )


@page(Role.VIEWER)
def door(request: Request, name: str) -> HttpResponse:
    view, weekly = view_of(name), request.GET.get("over") == "week"
    span = activity.last_days() if weekly else activity.last_hours()
    periods = activity.count([view.door.pk], span)[view.door.pk]
    command_id = as_uuid(request.GET.get("command"))
    sent = view.door.commands.filter(pk=command_id).first() if command_id else None
    return show(
        request,
        "doors/door",
        view=view,
        door=view.door,
        status=view.report and view.report.status,
        cannot_unlock=obstacle(view, "unlock"),
        cannot_hold=obstacle(view, "hold_open"),
        command=sent and _if_still_news(commands.settled(sent)),
        weekly=weekly,
        periods=periods,
        admissions=activity.admissions(periods),
        refusals=activity.refusals(periods),
        decision_time=activity.decision_time(periods),
        visits=events.page(Choice(door=name, outcome="visits"), limit=10),
    )


def _if_still_news(command: Command) -> Command | None:
    """What was done gives way to how the door stands, which someone else may have changed."""
    if command.state != Command.State.DONE:
        return command
    overtaken = command.door.commands.filter(created__gt=command.created).exists()
    old = timezone.now() - command.created > ANSWER_SHOWN_FOR
    return None if overtaken or old or command.door.lockdown else command

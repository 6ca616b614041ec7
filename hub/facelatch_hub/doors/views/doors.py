"""The fleet, and one door."""

from datetime import timedelta

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.utils import timezone

from facelatch_hub.access import policy
from facelatch_hub.access.forms.rules import MODES
from facelatch_hub.alerts import alert_routing
from facelatch_hub.alerts.alert_words import gravity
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
    serving.sort(
        key=lambda view: (not view.needs_attention, _gravest(view), not view.door.lockdown)
    )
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
        site_alerts=sorted(
            (each for each in fleet.open_alerts() if each.door_id is None), key=gravity
        ),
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
        alerts={alert.kind for alert in view.alerts},
        **_rules(view),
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


def _gravest(view: fleet.DoorView) -> int:
    return min((gravity(alert)[0] for alert in view.alerts), default=1)


def _rules(view: fleet.DoorView) -> dict[str, object]:
    """As the hub wants them. `unmet` names those that the door does not have in force."""
    values = policy.settings_of(view.door)
    in_force_there = dict(view.report.in_force) if view.report else values
    unmet = [key for key, value in in_force_there.items() if value != values[key]]
    muted = [each for each in alert_routing.mutes() if each.door_id in (None, view.door.pk)]
    mode = MODES.get(values["mode"], values["mode"])
    return {"rules": values, "unmet": unmet, "mode": mode, "mute": muted[-1] if muted else None}


def _if_still_news(command: Command) -> Command | None:
    """What was done gives way to how the door stands, which someone else may have changed."""
    if command.state != Command.State.DONE:
        return command
    overtaken = command.door.commands.filter(created__gt=command.created).exists()
    old = timezone.now() - command.created > ANSWER_SHOWN_FOR
    return None if overtaken or old or command.door.lockdown else command

"""Reports, and those that are mailed."""

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from facelatch_hub.console.listing import Link, Listing, listed
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, found, page, show
from facelatch_hub.models import ReportSchedule, Role
from facelatch_hub.reports import catalogue, formats, schedules
from facelatch_hub.reports.forms import ReportForm, ScheduleForm

MOST_SHOWN = 500


@page(Role.VIEWER)
def report(request: Request) -> HttpResponseBase:
    name, made = request.GET.get("report", "passages"), None
    kind = catalogue.kind_of(name)
    request.actor.require(kind.role)
    asked = not kind.needs or any(key in request.GET for key in kind.needs)
    form = ReportForm(request.GET if asked else None, kind=kind)
    wanted = request.GET.get("format", "")
    whole = wanted in ("csv", "html")
    if form.is_valid():
        with form.taking_refusals():
            made = catalogue.make(
                request.actor, name, form.filters(), None if whole else MOST_SHOWN
            )
    if made and whole:
        return formats.exported(request.actor, made, wanted)
    return show(
        request,
        "reports/report",
        name=name,
        kinds={key: each for key, each in catalogue.KINDS.items() if request.actor.may(each.role)},
        form=form,
        report=made,
        rows=made.rows[:MOST_SHOWN] if made else [],
        more=len(made.rows[MOST_SHOWN:]) if made else 0,
        dateline=made and formats.dateline(made),
    )


@page(Role.ADMINISTRATOR)
def mailed(request: Request) -> HttpResponse:
    form = ScheduleForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            kept = schedules.add(request.actor, form.given())
            return done(request, f"{kept.name} will be mailed every {kept.every}.", "schedules")
    kept_now = [
        (each, catalogue.KINDS[each.report], schedules.covers(each))
        for each in ReportSchedule.objects.order_by("name")
    ]
    return show(request, "reports/schedules", form=form, schedules=kept_now)


@page(Role.ADMINISTRATOR)
def edit_mailed(request: Request, schedule_id: int) -> HttpResponse:
    kept = found(ReportSchedule, schedule_id)
    now = schedules.Schedule.of(kept).model_dump() | {"to": ", ".join(kept.recipients)}
    form = ScheduleForm.of(request, initial=now)
    if form.is_valid():
        with form.taking_refusals():
            values = dict.fromkeys(("door", "person", "area")) | form.given()
            kept = schedules.change(request.actor, kept.name, values)
            return done(request, f"{kept.name} is saved.", "schedules")
    back = Link("Mailed reports", reverse("schedules"))
    shown = Listing(kept.name, f"It covers {schedules.covers(kept)}.", back=back, section="reports")
    return listed(request, shown, form, "Save")


@page(Role.ADMINISTRATOR)
def stop_mailing(request: Request, schedule_id: int) -> HttpResponse:
    kept = found(ReportSchedule, schedule_id)
    if agreed(request):
        schedules.remove(request.actor, kept.name)
        return redirect("schedules")
    consequence = f"It will no longer go to {', '.join(kept.recipients)}."
    return ask(
        request, Question(f"Stop mailing {kept.name}?", consequence, "Stop"), reverse("schedules")
    )

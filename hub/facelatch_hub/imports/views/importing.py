"""Importing people: choose a file, say what its columns mean, see what it would do, and agree."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from facelatch_hub.console.pages import Request, page, show
from facelatch_hub.errors import Invalid
from facelatch_hub.imports import importing
from facelatch_hub.imports.forms import MEANINGS, CarriedForm, UploadForm
from facelatch_hub.imports.import_plan import Outcome
from facelatch_hub.models import Group, Role
from facelatch_hub.stafflist.columns import LEFT, NO_GROUP, OFF, ON, Column, Unsettled
from facelatch_hub.stafflist.headings import SWITCHING
from facelatch_hub.stafflist.records import key

MOST_SHOWN, MOST_VALUES = 200, 40
_ORDER: tuple[Outcome, ...] = ("error", "update", "add", "skipped", "unchanged")


@page(Role.OPERATOR)
def upload(request: Request) -> HttpResponse:
    form = UploadForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            return _preview(request, form.cleaned_data["file"], form)
    return show(request, "people/import", form=form)


@page(Role.OPERATOR)
def accept(request: Request) -> HttpResponse:
    form = CarriedForm.of(request)
    if not form.is_bound:
        return redirect("import")
    if not form.is_valid():
        raise Invalid("the file did not arrive whole: choose it again")
    chosen = form.cleaned_data
    if step := request.POST.get("step"):
        return _preview(request, chosen["content"], form, to_map=step == "columns")
    how = {name: chosen[name] for name in ("previewed", "disable_leavers", "skip_errors")}
    plan = importing.apply(request.actor, chosen["content"], form.options(), **how)
    counts = {
        "added": plan.counts["add"],
        "updated": plan.counts["update"],
        "skipped": plan.counts["error"] + plan.counts["skipped"],
        "switched off": len(plan.leavers) * chosen["disable_leavers"],
    }
    told = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    messages.success(request, f"Imported: {told or 'nothing had changed'}.")
    return redirect("people")


def _preview(
    request: Request, data: bytes, form: UploadForm | CarriedForm, to_map: bool = False
) -> HttpResponse:
    try:
        plan = importing.preview(request.actor, data, form.options())
    except Unsettled as unsettled:
        return _mapping(request, unsettled.columns, CarriedForm.holding(data, form), unsettled)
    if to_map:
        return _mapping(request, plan.columns, CarriedForm.holding(data, form))
    if not plan.lines:
        raise Invalid("the file has its headings, but no people", "file")
    ordinary = (line for line in plan.lines if not line.cautions)
    lines = sorted(ordinary, key=lambda line: _ORDER.index(line.outcome))
    faulty = bool(plan.counts["error"])
    return show(
        request,
        "people/preview",
        plan=plan,
        counts={outcome: plan.counts[outcome] for outcome in _ORDER},
        careful=[line for line in plan.lines if line.cautions],
        lines=lines[:MOST_SHOWN],
        more=len(lines[MOST_SHOWN:]),
        form=CarriedForm.holding(data, form, previewed=plan.digest, skip_errors=faulty),
    )


def _mapping(
    request: Request, columns: list[Column], form: CarriedForm, unsettled: Unsettled | None = None
) -> HttpResponse:
    names = Group.objects.order_by("name").values_list("name", flat=True)
    groups = {NO_GROUP: "No group"} | {name: name for name in names}
    switch = {
        ON: "Lets them in",
        OFF: "Keeps them out",
        LEFT: "They have left: erase face and cards",
    }
    shown = [
        {
            "column": column,
            "key": key(column.heading),
            "values": [*((value, "") for value in column.unknown_values), *column.mapped.items()][
                :MOST_VALUES
            ],
            "answers": switch if column.meaning in SWITCHING else groups,
        }
        for column in sorted(columns, key=lambda column: not column.question)
    ]
    nameless = unsettled is not None and unsettled.nameless
    return show(
        request, "people/columns", columns=shown, meanings=MEANINGS, form=form, nameless=nameless
    )

"""Importing people: choose a file, say what its columns mean, see what it would do, and agree."""

from collections import defaultdict

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from facelatch_hub.console.pages import Request, done, page, show
from facelatch_hub.errors import Invalid
from facelatch_hub.imports import importing
from facelatch_hub.imports.forms import MEANINGS, CarriedForm, UploadForm
from facelatch_hub.imports.import_plan import OUTCOMES
from facelatch_hub.models import Group, Role
from facelatch_hub.stafflist.columns import LEFT, NO_GROUP, OFF, ON, Column, Unsettled
from facelatch_hub.stafflist.headings import SWITCHING
from facelatch_hub.stafflist.marks import Mark, Unanswered
from facelatch_hub.stafflist.records import key

MOST_SHOWN, MOST_VALUES = 200, 40
_SWITCH = {ON: "Lets them in", OFF: "Keeps them out", LEFT: "They have left: erase face and cards"}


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
    try:
        plan = importing.apply(request.actor, chosen["content"], form.options(), **how)
    except importing.StalePreview:
        messages.warning(request, "Nothing was imported, since something changed. Check it again.")
        return _preview(request, chosen["content"], form)
    counts = {
        "added": plan.counts["add"],
        "updated": plan.counts["update"],
        "unchanged": plan.counts["unchanged"],
        "skipped": plan.counts["skipped"],
        "skipped for a problem": plan.counts["error"],
        "switched off": len(plan.leavers) * chosen["disable_leavers"],
    }
    told = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return done(request, f"Imported: {told}.", "people")


def _preview(
    request: Request, data: bytes, form: UploadForm | CarriedForm, to_map: bool = False
) -> HttpResponse:
    try:
        plan = importing.preview(request.actor, data, form.options())
    except Unsettled as unsettled:
        return _mapping(request, unsettled.columns, CarriedForm.holding(data, form), unsettled)
    except Unanswered as unanswered:
        return _marks(request, unanswered.marks, CarriedForm.holding(data, form))
    if to_map:
        return _mapping(request, plan.columns, CarriedForm.holding(data, form))
    if not plan.lines:
        raise Invalid("the file has its headings, but no people", "file")
    lines, faulty = plan.ordinary, bool(plan.counts["error"])
    needs_order = any(line.error and line.row.needs_order for line in plan.lines)
    asked = ["dates"] * needs_order + ["disable_leavers"] * bool(plan.leavers and not faulty)
    unknown = [each for each in plan.columns if each.meaning == "groups" and each.unknown_values]
    return show(
        request,
        "people/preview",
        plan=plan,
        counts={outcome: plan.counts[outcome] for outcome in OUTCOMES},
        careful=[line for line in plan.lines if line.cautions],
        elsewhere=[each for each in plan.leavers if plan.roll.others_of(each)],
        lines=lines[:MOST_SHOWN],
        more=len(lines[MOST_SHOWN:]),
        needs_order=needs_order,
        unknown_groups=_questions(unknown),
        form=CarriedForm.holding(data, form, asked, previewed=plan.digest, skip_errors=faulty),
    )


def _marks(request: Request, marks: list[Mark], form: CarriedForm) -> HttpResponse:
    """A few marks are asked about one by one, and many by their word."""
    by_text: dict[str, list[Mark]] = defaultdict(list)
    for mark in marks:
        by_text[mark.text if len(marks) <= MOST_VALUES else mark.word].append(mark)
    answers = {**_SWITCH, ON: "It means nothing here"}
    return show(request, "people/marks", marks=list(by_text.items()), answers=answers, form=form)


def _mapping(
    request: Request, columns: list[Column], form: CarriedForm, unsettled: Unsettled | None = None
) -> HttpResponse:
    shown = _questions(sorted(columns, key=lambda column: not column.question))
    nameless = unsettled is not None and unsettled.nameless
    return show(
        request, "people/columns", columns=shown, meanings=MEANINGS, form=form, nameless=nameless
    )


def _questions(columns: list[Column]) -> list[dict[str, object]]:
    names = Group.objects.order_by("name").values_list("name", flat=True)
    groups = {NO_GROUP: "No group"} | {name: name for name in names}
    return [
        {
            "column": column,
            "key": key(column.heading),
            "values": [*((value, "") for value in column.unknown_values), *column.mapped.items()][
                :MOST_VALUES
            ],
            "answers": _SWITCH if column.meaning in SWITCHING else groups,
        }
        for column in columns
    ]

"""Importing people: choose a file, see what it would do, and agree."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from facelatch_hub.console.forms.importing import AcceptForm, UploadForm
from facelatch_hub.console.pages import Request, page, show
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Role
from facelatch_hub.services import importing
from facelatch_hub.services.spreadsheet import DateOrder

MOST_SHOWN = 200
_ORDER: tuple[importing.Outcome, ...] = ("error", "update", "add", "unchanged")


@page(Role.OPERATOR)
def upload(request: Request) -> HttpResponse:
    form = UploadForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            return _preview(request, form.cleaned_data["file"], form.cleaned_data["dates"])
    return show(request, "people/import", form=form)


@page(Role.OPERATOR)
def accept(request: Request) -> HttpResponse:
    form = AcceptForm.of(request)
    if not form.is_bound:
        return redirect("import")
    if not form.is_valid():
        raise Invalid("the file did not arrive whole: choose it again")
    chosen = form.cleaned_data
    plan = importing.apply(
        request.actor,
        chosen["content"],
        chosen["dates"],
        disable_leavers=chosen["disable_leavers"],
        skip_errors=chosen["skip_errors"],
    )
    counts = {
        "added": plan.counts["add"],
        "updated": plan.counts["update"],
        "skipped": plan.counts["error"],
        "switched off": len(plan.leavers) * chosen["disable_leavers"],
    }
    told = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    messages.success(request, f"Imported: {told or 'nothing had changed'}.")
    return redirect("people")


def _preview(request: Request, data: bytes, dates: DateOrder | None) -> HttpResponse:
    plan = importing.preview(request.actor, data, dates)
    if not plan.lines:
        raise Invalid("the file has its headings, but no people", "file")
    lines = sorted(plan.lines, key=lambda line: _ORDER.index(line.outcome))
    return show(
        request,
        "people/preview",
        plan=plan,
        counts={outcome: plan.counts[outcome] for outcome in _ORDER},
        lines=lines[:MOST_SHOWN],
        more=len(lines[MOST_SHOWN:]),
        leavers=plan.leavers[:MOST_SHOWN],
        more_leavers=len(plan.leavers[MOST_SHOWN:]),
        form=AcceptForm.holding(data, dates, faulty=bool(plan.counts["error"])),
    )

"""Which model each door runs, and giving it another."""

import tempfile
from pathlib import Path

from django.http import HttpResponse

from facelatch.errors import FacelatchError
from facelatch.fleet.models import unbundle
from facelatch_hub.access import policy
from facelatch_hub.boot import current
from facelatch_hub.console.listing import SITE_PARTS, Item, Listing, listed, to_site
from facelatch_hub.console.pages import Request, done, page
from facelatch_hub.doors import fleet
from facelatch_hub.doors.forms import RolloutForm
from facelatch_hub.errors import Invalid
from facelatch_hub.models import ModelRelease, Role, Site


@page(Role.ADMINISTRATOR)
def model(request: Request) -> HttpResponse:
    releases = ModelRelease.objects.order_by("-added")
    form = RolloutForm.of(request, known=list(releases.values_list("pk", flat=True)))
    if form.is_valid():
        with form.taking_refusals():
            given = form.cleaned_data
            kept = releases.filter(pk=given["model"]).first()
            data = given["file"] or (bytes(kept.bundle) if kept else None)
            _roll_out(request, [given["door"]] if given["door"] else None, data)
            return done(request, "Each door switches once it has checked the model.", "model")
    site_model, items = Site.objects.get().model_id, []
    for view in fleet.overview():
        if report := view.report:
            runs, wanted = report.status.model, view.door.model_id or site_model or report.own_model
            items.append(
                Item(
                    view.door.name,
                    f"Runs {runs}" + f", and has yet to take {wanted}" * (runs != wanted),
                )
            )
    listing = Listing(*SITE_PARTS["model"], items, "No door has joined yet.", back=to_site())
    return listed(request, listing, form, "Roll it out")


def _roll_out(request: Request, names: list[str] | None, data: bytes | None) -> None:
    with tempfile.TemporaryDirectory(dir=current().home.folder) as folder:
        try:
            if data:
                unbundle(data, Path(folder))
            policy.roll_out(request.actor, names, Path(folder) if data else None)
        except FacelatchError as error:
            raise Invalid(str(error).replace(folder, "the model"), "file") from None

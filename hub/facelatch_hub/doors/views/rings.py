"""The notice that every page shows while someone is ringing."""

from django.http import HttpResponse
from django.shortcuts import render

from facelatch_hub.console.pages import Request, page
from facelatch_hub.doors import doorbell
from facelatch_hub.models import Door, Role


@page(Role.VIEWER)
def ringing(request: Request) -> HttpResponse:
    rings = [(ring, _unlockable(ring.door)) for ring in doorbell.ringing()]
    context = {"rings": rings, "may_operate": request.actor.may(Role.OPERATOR)}
    return render(request, "console/parts/rings.html", context)


def _unlockable(door: Door) -> bool:
    report = door.board.latest if door.board else None
    return report is not None and "unlock" in report.allows

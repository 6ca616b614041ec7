"""Aiming the camera, and the margin of each try."""

from itertools import groupby

from django.http import HttpResponse
from django.shortcuts import redirect

from facelatch.messages.walk_test import Sight
from facelatch_hub.console import standing
from facelatch_hub.console.pages import Request, agreed, page, show
from facelatch_hub.doors import fleet, walk_tests
from facelatch_hub.models import Role

_OUTCOMES = {
    "match": "Recognised",
    "unknown": "Not recognised",
    "spoof": "Taken for a fake",
    "retry": "Not seen clearly",
    "no_face": "No face",
}


@page(Role.ADMINISTRATOR)
def follow(request: Request, name: str) -> HttpResponse:
    if agreed(request):
        (walk_tests.stop if "stop" in request.POST else walk_tests.start)(request.actor, name)
        return redirect("walk-test", name)
    [view] = fleet.overview(name)
    test = walk_tests.latest(view.door)
    sight = walk_tests.sight_of(test) if test else Sight()
    return show(
        request,
        "doors/walk_test",
        door=view.door,
        test=test,
        running=test and not test.finished,
        failure=test and test.detail != "cancelled" and test.detail,
        cannot=standing.obstacle(view, "walk_test"),
        length_s=walk_tests.LENGTH_S,
        sight=sight,
        outline=_outline(sight) if sight.depth else None,
        tries=[(_OUTCOMES[each.finding.outcome], each) for each in reversed(sight.tries)],
    )


def _outline(sight: Sight) -> dict[str, object]:
    """For an SVG: a path for each band of depth, the nearest brightest."""
    paths = dict.fromkeys("123456789", "")
    for y, row in enumerate(sight.depth):
        x = 0
        for band, cells in groupby(row):
            length = len(list(cells))
            if band in paths:
                paths[band] += f"M{x} {y}h{length}v1h-{length}z"
            x += length
    width, height = len(sight.depth[0]), len(sight.depth)
    return {
        "box": f"0 0 {width} {height}",
        "bands": [(f"{0.74 ** max(0, int(band) - 2):.2f}", path) for band, path in paths.items()],
        "nose": sight.nose and [f"{share:.1%}" for share in sight.nose],
    }

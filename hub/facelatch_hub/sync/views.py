"""Reviewing doors that bring their own people, or differ from a restored hub."""

from django.http import HttpResponse
from django.shortcuts import redirect

from facelatch_hub.common.validation import as_uuid
from facelatch_hub.console.pages import Request, agreed, done, page, show
from facelatch_hub.models import Role
from facelatch_hub.sync import review

_YES_OR_NO = {"yes": True, "no": False}


@page(Role.ADMINISTRATOR)
def settle(request: Request) -> HttpResponse:
    pending = review.pending()
    if not agreed(request):
        return show(request, "doors/review", review=pending)
    # Anyone whom the page did not show as ticked stays out.
    let_in = set(map(as_uuid, request.POST.getlist("let_in")))
    shown = [name for name in pending.ready if name in request.POST.getlist("door")]
    gaining = [(each.person_id, each.doors) for each in pending.would_regain]
    gaining += [(each.match.id, each.doors) for each in pending.conflicts if each.match]
    asked = (each.person_id for each in pending.doubts)
    answers = {one: _YES_OR_NO.get(request.POST.get(f"same-{one}", "")) for one in asked}
    back = set(map(as_uuid, request.POST.getlist("bring_back")))
    review.approve(
        request.actor,
        shown,
        bring=_YES_OR_NO.get(request.POST.get("bring", "")),
        keep_out=[one for one, at in gaining if set(at) & set(shown) and one not in let_in],
        bring_back=[each.person_id for each in pending.erased_since if each.person_id in back],
        same={one: answer for one, answer in answers.items() if answer is not None},
    )
    left = review.pending()
    if left.adopting or not {*shown}.isdisjoint([*left.ready, *left.waiting]):
        return redirect("review")  # which shows any question that this raises
    return done(request, "Those doors now follow the hub.", "doors")

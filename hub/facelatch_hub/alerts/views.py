"""Who hears of alerts, a test, and mutes."""

from datetime import timedelta

from django.http import HttpResponse
from django.urls import reverse

from facelatch_hub.alerts import alert_routing
from facelatch_hub.alerts.forms import MuteForm, RecipientForm, SeveritiesForm, TestForm
from facelatch_hub.boot import current
from facelatch_hub.common import formatting, times
from facelatch_hub.console.listing import Item, Link, Listing, listed, to_site
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, found, page
from facelatch_hub.models import Mute, Recipient, Role


@page(Role.ADMINISTRATOR)
def listing(request: Request) -> HttpResponse:
    form, email = RecipientForm.of(request), current().config.alerts.email
    if form.is_valid():
        with form.taking_refusals():
            address, severities = form.cleaned_data["address"], form.cleaned_data["severities"]
            known = Recipient.objects.filter(address__iexact=address).first()
            had = known.severities if known else []
            return _save(request, address, [*had, *severities])
    items = [
        Item(
            f"Muted {f'at {each.door}' if each.door else 'everywhere'}",
            f"Until {times.local(each.until)[:16]}, by {each.actor}. {each.reason}",
            [Link("End it", reverse("unmute", args=[each.pk]))],
        )
        for each in alert_routing.mutes()
    ]
    items += [
        Item(each, "Every alert. Your installer set this.") for each in (email.to if email else ())
    ]
    items += [
        Item(
            each.address,
            formatting.listed(each.severities).capitalize(),
            [
                Link("Change", reverse("change-recipient", args=[each.pk])),
                Link("Remove", reverse("unsubscribe", args=[each.pk]), wary=True),
            ],
        )
        for each in Recipient.objects.order_by("address")
    ]
    about = "Who is mailed when something needs a person."
    nothing = "Nobody is mailed." + " Your installer must first name a mail server." * (not email)
    links = [Link("Send a test", reverse("test-alert")), Link("Mute", reverse("mute"))]
    page_of = Listing("Alerts", about, items, nothing, links, to_site())
    return listed(request, page_of, form if email else None, "Save")


def _save(request: Request, address: str, severities: list[str]) -> HttpResponse:
    alert_routing.subscribe(request.actor, address, severities)
    kinds = formatting.listed([each for each in alert_routing.TOPICS if each in severities])
    return done(request, f"{address} is mailed about {kinds} alerts.", "alerts")


@page(Role.ADMINISTRATOR)
def change(request: Request, recipient_id: int) -> HttpResponse:
    known = found(Recipient, recipient_id)
    form = SeveritiesForm.of(request, initial={"severities": known.severities})
    if form.is_valid():
        with form.taking_refusals():
            return _save(request, known.address, form.cleaned_data["severities"])
    return ask(request, Question(known.address, "", "Save"), reverse("alerts"), form)


@page(Role.ADMINISTRATOR)
def unsubscribe(request: Request, recipient_id: int) -> HttpResponse:
    address = found(Recipient, recipient_id).address
    if agreed(request):
        alert_routing.subscribe(request.actor, address, ())
        return done(request, f"{address} is removed.", "alerts")
    question = Question(f"Remove {address}?", "They will hear of no more alerts.", "Remove")
    return ask(request, question, reverse("alerts"))


@page(Role.ADMINISTRATOR)
def send_test(request: Request) -> HttpResponse:
    form = TestForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            reached = alert_routing.send_test(request.actor, form.cleaned_data["severity"])
            return done(request, f"Sent to {formatting.listed(reached)}.", "alerts")
    consequence = "It goes at once to whoever hears of this severity, and says that it is a test."
    return ask(
        request, Question("Send a test alert?", consequence, "Send"), reverse("alerts"), form
    )


@page(Role.ADMINISTRATOR)
def mute(request: Request) -> HttpResponse:
    form = MuteForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            given = form.cleaned_data
            length = timedelta(hours=given["hours"])
            made = alert_routing.mute(request.actor, given["door"] or None, length, given["reason"])
            return done(request, f"Muted until {times.local(made.until)[:16]}.", "alerts")
    consequence = "Only duress and fire will be sent. What is still wrong at the end is sent then."
    return ask(request, Question("Mute alerts?", consequence, "Mute"), reverse("alerts"), form)


@page(Role.ADMINISTRATOR)
def unmute(request: Request, mute_id: int) -> HttpResponse:
    door = found(Mute, mute_id).door
    if agreed(request):
        alert_routing.unmute(request.actor, door.name if door else None)
        return done(request, "The mute has ended.", "alerts")
    question = Question("End this mute?", "Whatever is wrong now will be sent.", "End it")
    return ask(request, question, reverse("alerts"))

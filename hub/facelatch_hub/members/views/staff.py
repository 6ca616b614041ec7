"""The console's pages on enrolment by use."""

from uuid import UUID

from django.http import HttpResponse
from django.urls import reverse

from facelatch.cli.options import counted
from facelatch_hub.boot import current
from facelatch_hub.common import times
from facelatch_hub.console.listing import Item, Listing, listed, to_site
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, page, show
from facelatch_hub.credentials import consent, learning, looks, self_enrolment
from facelatch_hub.errors import HubError
from facelatch_hub.members import invitations, links, sheet
from facelatch_hub.members.forms import ConsentTextForm, InviteAllForm
from facelatch_hub.models import Role
from facelatch_hub.people import people

MOST_SHOWN, MOST_PRINTED = 50, 500


@page(Role.OPERATOR)
def overview(request: Request) -> HttpResponse:
    form = InviteAllForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            mail = "mail" in request.POST
            group, limit = form.cleaned_data["group"], None if mail else MOST_PRINTED
            made = invitations.invite_all(request.actor, group, mail=mail, limit=limit)
            if not made:
                raise HubError("nobody is left to invite" + " who has an email address" * mail)
            if mail:
                return done(request, f"Mailing {counted(len(made), 'invitation')}.", "invitations")
            name = {"Content-Disposition": 'attachment; filename="invitations.html"'}
            return HttpResponse(sheet.html(made), headers=name)
    uninvited, waiting = invitations.uninvited(), self_enrolment.awaiting_an_operator()
    return show(
        request,
        "people/invitations",
        form=form,
        counts=[(invitations.STATES[state], n) for state, n in invitations.counts().items()],
        uninvited=uninvited.count(),
        with_address=uninvited.exclude(email=None).count(),
        waiting=waiting.select_related("person").order_by("session__started")[:MOST_SHOWN],
        unsent=invitations.unsent()[:MOST_SHOWN],
        most_printed=MOST_PRINTED,
        can_mail=current().config.alerts.email is not None,
        notice=links.notice(),
    )


@page(Role.OPERATOR)
def invite(request: Request, person_id: UUID) -> HttpResponse:
    person, shown = people.get(person_id), {}
    if "mail" in request.POST:
        invitations.invite(request.actor, person_id, mail=True)
        return done(request, f"Mailing the invitation to {person.email}.", "person", person_id)
    if "stop" in request.POST:
        invitations.stop(request.actor, person_id)
        return done(request, "Their invitation and their links have ended.", "person", person_id)
    if "code" in request.POST:
        shown["code"] = self_enrolment.give_code(request.actor, person_id)[0]
    elif "link" in request.POST:
        link = invitations.invite(request.actor, person_id, mail=False).link or ""
        shown = {"link": link, "picture": sheet.qr_code(link)}
    found = self_enrolment.of(person)
    return show(
        request,
        "people/invite",
        person=person,
        found=found,
        state=found and invitations.STATES[found.present_state],
        occasions=looks.occasions_so_far(person),
        can_mail=person.email and current().config.alerts.email,
        notice=links.notice(),
        **shown,
    )


@page(Role.OPERATOR)
def drop_looks(request: Request, person_id: UUID) -> HttpResponse:
    person = people.get(person_id)
    if agreed(request):
        learning.drop(request.actor, person_id)
        return done(request, "Their learned looks are dropped.", "person", person_id)
    consequence = "Every door goes back to their first enrolment. Later visits may add new looks."
    question = Question(f"Drop the looks learned of {person.name}?", consequence, "Drop them")
    return ask(request, question, reverse("person", args=[person_id]))


@page(Role.ADMINISTRATOR)
def consent_text(request: Request) -> HttpResponse:
    versions = consent.versions()
    latest = {"text": versions[0].text, "covers_learning": versions[0].covers_learning}
    form = ConsentTextForm.of(request, initial=latest)
    if form.is_valid():
        with form.taking_refusals():
            version = consent.publish(request.actor, **form.cleaned_data).version
            return done(request, f"Version {version} is shown from now on.", "consent-text")
    items = [
        Item(f"Version {each.version}, {times.local(each.added)[:10]}", each.text)
        for each in versions
    ]
    about = "What people agree to. A change makes a new version, which binds only those who agree."
    listing = Listing("Consent text", about, items, back=to_site())
    return listed(request, listing, form, "Publish")

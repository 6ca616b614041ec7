"""Enrolling a face: consent, a door, the session, and a look at the result."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from facelatch.face.enrolment import GOOD_COVERED, GOOD_NOISE_MM, MAX_VIEWS
from facelatch_hub.boot import current
from facelatch_hub.console import portrait
from facelatch_hub.console.form import Form
from facelatch_hub.console.pages import Request, done, page, show
from facelatch_hub.console.standing import obstacle
from facelatch_hub.console.words import Told
from facelatch_hub.credentials import consent, enrolment
from facelatch_hub.credentials.forms import ConsentForm
from facelatch_hub.doors import fleet
from facelatch_hub.errors import HubError
from facelatch_hub.models import EnrolmentSession, Role, SelfEnrolment
from facelatch_hub.people import people

# By words in the cause. The first that fits is given.
_ADVICE = (
    (("confirmed it in time",), "Scan again, and confirm within 30 minutes."),
    (("more than one", "someone else"), "Ask everyone else to step out of view, and try again."),
    (("busy", "already", "starting"), "Wait until the door is free, or choose another."),
    (("no camera", "camera is", "camera has"), "Check the door's camera, or choose another door."),
    (
        ("answer", "never sent", "offline", "online", "too late"),
        "Check that the door is online and its clock is right, or choose another.",
    ),
    (("too dark",), "Light their face evenly, with no sun on it or behind it, and try again."),
    (("cover",), "Ask them to move hair, a scarf or a mask aside, and try again."),
    (("too close",), "Ask them to step back, and try again."),
    (
        ("too far", "nois", "no face", "nothing in view"),
        "Ask them to stand half a metre from the camera, and try again.",
    ),
    (("turn", "views", "time"), "Ask them to follow each prompt slowly, and try again."),
)


@page(Role.OPERATOR)
def start(request: Request, person_id: UUID) -> HttpResponse:
    person = people.get(person_id)
    for (begun,) in person.enrolment_sessions.filter(state__in=EnrolmentSession.OPEN).values_list(
        "pk"
    ):
        if (
            enrolment.get(begun).state in EnrolmentSession.OPEN
        ):  # as after Back, or from a second tab
            return redirect("enrolment-session", begun)
    text = consent.latest()
    form = (Form if person.consent_given else ConsentForm).of(request)
    doors = [(view.door, obstacle(view, "enrol")) for view in fleet.overview() if view.door.board]
    if form.is_valid():
        with form.taking_refusals():
            if not request.POST.get("door"):
                raise HubError("choose the door at which they stand")
            if not person.consent_given:
                note, shown = form.cleaned_data["note"], request.POST.get("version")
                version = text.version if shown == str(text.version) else None
                person = people.record_consent(request.actor, person_id, note, version)
            session = enrolment.start(request.actor, person_id, request.POST["door"])
            return redirect("enrolment-session", session.pk)
    return show(
        request,
        "people/enrol",
        person=person,
        form=form,
        text=text,
        doors=sorted(doors, key=lambda pair: pair[1] is not None),
        any_ready=any(why is None for _, why in doors),
        days=person.retention_days or current().config.retention.face_days,
    )


@page(Role.OPERATOR)
def follow(request: Request, session_id: UUID) -> HttpResponse:
    found = enrolment.get(session_id)
    if found.state in (EnrolmentSession.State.CONFIRMED, EnrolmentSession.State.CANCELLED):
        return redirect("person", found.person_id)
    return show(
        request,
        "people/enrolment_session",
        session=found,
        person=found.person,
        own=SelfEnrolment.objects.filter(session=found).first(),
        percent=round(100 * found.fraction),
        quality=_quality(found) if found.state == EnrolmentSession.State.READY else None,
        advice=_advice(found),
        turns=len(portrait.TURNS_DEG),
    )


@page(Role.OPERATOR)
def face(request: Request, session_id: UUID) -> HttpResponse:
    png = portrait.turntable(enrolment.preview(request.actor, session_id))
    return HttpResponse(png, content_type="image/png")


@page(Role.OPERATOR)
@require_POST
def confirm(request: Request, session_id: UUID) -> HttpResponse:
    person = enrolment.confirm(request.actor, session_id, add="add" in request.POST)
    return done(
        request,
        f"{person.name} is enrolled. Their face is on its way to their doors.",
        "person",
        person.pk,
    )


@page(Role.OPERATOR)
@require_POST
def cancel(request: Request, session_id: UUID) -> HttpResponse:
    enrolment.cancel(request.actor, session_id)
    person_id = enrolment.get(session_id).person_id
    return redirect("enrol" if "again" in request.POST else "person", person_id)


def _advice(session: EnrolmentSession) -> str:
    cause = session.hint.lower()
    fitting = (advice for signs, advice in _ADVICE if any(sign in cause for sign in signs))
    return next(fitting, "Try again, and tell your installer if it fails the same way.")


def _quality(session: EnrolmentSession) -> list[tuple[str, Told]]:
    def graded(good: bool, found: str, advice: str) -> Told:
        return Told("good", "Good", found) if good else Told("warn", "Fair", f"{found} {advice}")

    noise_mm, covered = session.noise_mm or 0, session.covered or 0
    angles = f"{session.views} of {MAX_VIEWS} views were taken."
    seen, ripple = f"{1 - covered:.0%} of the face was seen.", f"Noise of {noise_mm:.2f} mm."
    every_angle = session.views == MAX_VIEWS or session.unattended  # nobody can be prompted
    picture = f"Taken in {' and '.join(session.pictures)}." if session.pictures else "Shape alone."
    return [
        ("Angles", graded(every_angle, angles, "Ask them to follow each prompt.")),
        ("Coverage", graded(covered <= GOOD_COVERED, seen, "Move hair or a scarf aside.")),
        ("Sharpness", graded(noise_mm <= GOOD_NOISE_MM, ripple, "Ask them to stand closer.")),
        ("Picture", graded(bool(session.pictures), picture, "Doors will be stricter with them.")),
    ]

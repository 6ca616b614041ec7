"""Holidays, API tokens, staff lists' columns, the model and backups."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils import dateformat, timezone

from facelatch.errors import FacelatchError
from facelatch.fleet.models import unbundle
from facelatch_hub.boot import current
from facelatch_hub.console.forms.importing import MEANINGS
from facelatch_hub.console.forms.site import BackupForm, HolidayForm, ModelForm, TokenForm
from facelatch_hub.console.listing import Item, Link, Listing, done, listed, to_site
from facelatch_hub.console.pages import Question, Request, agreed, ask, check_password, found, page
from facelatch_hub.errors import Invalid
from facelatch_hub.models import AuditEntry, ColumnMapping, ModelRelease, Role, Site, Token
from facelatch_hub.services import (
    accounts,
    backup,
    fleet,
    holidays,
    importing,
    policy,
    times,
    wording,
)

_PARTS = {
    "holidays": ("Holidays", "The days on which Holiday hours count"),
    "areas": ("Areas", "For the muster list and anti-passback"),
    "alerts": ("Alerts", "Who hears of them, a test, and muting for maintenance"),
    "schedules": ("Mailed reports", "Each day, week or month"),
    "mappings": ("Staff list columns", "What the hub remembers of their meanings"),
    "tokens": ("API tokens", "For programs such as an HR system"),
    "model": ("Recognition model", "Which one each door runs"),
    "backup": ("Backup", "The whole hub, in one encrypted file"),
}


@page(Role.ADMINISTRATOR)
def index(request: Request) -> HttpResponse:
    items = [Item(title, about, address=reverse(name)) for name, (title, about) in _PARTS.items()]
    return listed(request, Listing("Site", "What holds for all the doors.", items))


@page(Role.ADMINISTRATOR)
def list_holidays(request: Request) -> HttpResponse:
    form = HolidayForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            first, last = form.cleaned_data["first"], form.cleaned_data["last"]
            days = [first + timedelta(n) for n in range(((last or first) - first).days + 1)]
            holidays.change(request.actor, add=days)
            return done(request, "Added.", "holidays")
    items = [
        Item(
            _day(day),
            links=[Link("Remove", reverse("remove-holiday", args=[day.toordinal()]), wary=True)],
        )
        for day in holidays.of_site()
        if day >= timezone.localdate()
    ]
    about = "On these days only Holiday hours count, and not those of the weekday."
    if apart := holidays.doors_with_their_own():
        about += f" These doors go by a list of their own: {wording.listed(apart)}."
    listing = Listing("Holidays", about, items, "No holiday is coming.", back=to_site())
    return listed(request, listing, form, "Add")


@page(Role.ADMINISTRATOR)
def remove_holiday(request: Request, ordinal: int) -> HttpResponse:
    day = date.fromordinal(min(max(ordinal, 1), date.max.toordinal()))
    if agreed(request):
        holidays.change(request.actor, remove=[day])
        return done(request, "Removed.", "holidays")
    consequence = "That weekday's usual hours will count, for people and for doors kept unlocked."
    return ask(
        request, Question(f"Is {_day(day)} no holiday?", consequence, "Remove"), reverse("holidays")
    )


@page(Role.ADMINISTRATOR)
def tokens(request: Request) -> HttpResponse:
    form, secret = TokenForm.of(request), None
    if form.is_valid():
        with form.taking_refusals():
            secret, form = accounts.add_token(request.actor, **form.cleaned_data), TokenForm()
    items = [
        Item(
            each.name,
            f"{each.get_role_display()}, made {_day(timezone.localdate(each.created))}",
            [Link("Revoke", reverse("revoke-token", args=[each.pk]), wary=True)],
        )
        for each in Token.objects.order_by("name")
    ]
    listing = Listing(*_PARTS["tokens"], items, "There are none.", back=to_site())
    return listed(request, listing, form, "Make a token", secret=secret)


@page(Role.ADMINISTRATOR)
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    token = found(Token, token_id)
    if agreed(request):
        accounts.revoke_token(request.actor, token.name)
        return done(request, f"{token.name} is revoked.", "tokens")
    question = Question(f"Revoke {token.name}?", "Its program is shut out at once.", "Revoke", True)
    return ask(request, question, reverse("tokens"))


@page(Role.ADMINISTRATOR)
def mappings(request: Request) -> HttpResponse:
    meanings: dict[str, str] = {str(key): text for key, text in MEANINGS.items()} | {"": "As usual"}
    items = [
        Item(
            each.heading,
            meanings[each.meaning] + (f": {wording.value(each.values)}" if each.values else ""),
            [Link("Forget", reverse("forget-mapping", args=[each.pk]))],
        )
        for each in ColumnMapping.objects.order_by("key")
    ]
    nothing = "None yet. An import asks about any column that it does not know."
    return listed(request, Listing(*_PARTS["mappings"], items, nothing, back=to_site()))


@page(Role.ADMINISTRATOR)
def forget_mapping(request: Request, mapping_id: int) -> HttpResponse:
    mapping = found(ColumnMapping, mapping_id)
    if agreed(request):
        importing.forget(request.actor, mapping.heading)
        return done(request, "Forgotten.", "mappings")
    consequence = "The next import asks about it again, if it could limit access."
    return ask(
        request, Question(f"Forget {mapping.heading}?", consequence, "Forget"), reverse("mappings")
    )


@page(Role.ADMINISTRATOR)
def model(request: Request) -> HttpResponse:
    releases = ModelRelease.objects.order_by("-added")
    form = ModelForm.of(request, known=list(releases.values_list("pk", flat=True)))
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
    listing = Listing(*_PARTS["model"], items, "No door has joined yet.", back=to_site())
    return listed(request, listing, form, "Roll it out")


def _roll_out(request: Request, names: list[str] | None, data: bytes | None) -> None:
    with tempfile.TemporaryDirectory(dir=current().home.folder) as folder:
        try:
            if data:
                unbundle(data, Path(folder))
            policy.roll_out(request.actor, names, Path(folder) if data else None)
        except FacelatchError as error:
            raise Invalid(str(error).replace(folder, "the model"), "file") from None


@page(Role.ADMINISTRATOR)
def make_backup(request: Request) -> HttpResponseBase:
    form = BackupForm.of(request)
    if form.is_valid():
        with (
            form.taking_refusals(),
            tempfile.TemporaryDirectory(dir=current().home.folder) as folder,
        ):
            check_password(request, form.cleaned_data["current"])
            path = Path(folder) / f"facelatch-{timezone.localdate()}.backup"
            try:
                backup.create(request.actor, path, form.cleaned_data["passphrase"])
            except FacelatchError as error:
                raise Invalid(str(error), "passphrase") from None
            return FileResponse(path.open("rb"), as_attachment=True)  # it outlasts its folder
    latest = AuditEntry.objects.filter(action="backup_made").order_by("-pk")[:3]
    items = [Item(f"Made {times.local(each.time)[:16]}", f"By {each.actor}") for each in latest]
    about = (
        "It holds every face and the hub's keys, so keep it safe. Your installer can restore it."
    )
    listing = Listing("Backup", about, items, "None has been made yet.", back=to_site())
    return listed(request, listing, form, "Download a backup")


def _day(day: date) -> str:
    return dateformat.format(day, "l j F Y")

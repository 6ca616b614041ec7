"""Turning one's own second factor on and off."""

import segno
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from facelatch_hub.accounts import second_factor
from facelatch_hub.accounts.forms import ConfirmForm, SecondFactorForm
from facelatch_hub.console.pages import Question, Request, ask, check_password, done, page, show
from facelatch_hub.models import Role


@page(Role.VIEWER)
def change(request: Request) -> HttpResponse:
    """A form that is sent twice does what it says, and never the opposite."""
    is_on = request.user.second_factor is not None
    if "current" in request.POST and ("secret" in request.POST) == is_on:
        messages.info(request, f"Your second factor is {'on' if is_on else 'off'} already.")
        return redirect("me")
    return _turn_off(request) if is_on else _turn_on(request)


def _turn_on(request: Request) -> HttpResponse:
    form = SecondFactorForm.of(request, initial={"secret": second_factor.new_secret()})
    if form.is_valid():
        with form.taking_refusals():
            check_password(request, form.cleaned_data["current"])
            given = form.cleaned_data
            codes = second_factor.turn_on(request.actor, given["secret"], given["code"])
            return show(request, "me/recovery_codes", codes=codes)
    if "secret" in form.errors:
        form = SecondFactorForm(initial={"secret": second_factor.new_secret()})
    secret = form["secret"].value()
    picture = segno.make(second_factor.link(request.user, secret))
    drawn = picture.svg_inline(scale=4, light="#fff", title="The key, as a QR code")
    return show(request, "me/second_factor", form=form, secret=secret, picture=drawn)


def _turn_off(request: Request) -> HttpResponse:
    form = ConfirmForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            check_password(request, form.cleaned_data["current"])
            second_factor.turn_off(request.actor, request.user.username)
            return done(request, "Your second factor is off.", "me")
    consequence = "Your password alone will then log you in, and your recovery codes will end."
    question = Question("Turn your second factor off?", consequence, "Turn it off", True)
    return ask(request, question, reverse("me"), form)

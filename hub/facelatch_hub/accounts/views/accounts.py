"""Accounts. An administrator hands out a one-time log-in, and never knows anyone's password."""

from django.http import HttpResponse
from django.urls import reverse

from facelatch_hub.accounts import accounts, second_factor
from facelatch_hub.accounts.forms import AccountForm, AccountState, NewAccountForm
from facelatch_hub.console import one_time
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, found, page, show
from facelatch_hub.errors import HubError
from facelatch_hub.models import Account, Role


@page(Role.ADMINISTRATOR)
def listing(request: Request) -> HttpResponse:
    everyone = Account.objects.order_by("-is_active", "username")
    return show(request, "accounts/list", accounts=everyone)


@page(Role.ADMINISTRATOR)
def add(request: Request) -> HttpResponse:
    form = NewAccountForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            return _link(request, accounts.add(request.actor, **form.cleaned_data, password=None))
    return show(request, "accounts/edit", form=form)


@page(Role.ADMINISTRATOR)
def edit(request: Request, account_id: int) -> HttpResponse:
    account = found(Account, account_id)
    form = AccountForm.of(request, before=AccountState(role=account.role, active=account.is_active))
    if form.is_valid():
        with form.taking_refusals():
            accounts.change(request.actor, account.username, **form.cleaned_data)
            return done(
                request,
                f"{account.username} is saved.",
                "doors" if account == request.user else "accounts",
            )
    return show(request, "accounts/edit", form=form, account=account)


@page(Role.ADMINISTRATOR)
def reset(request: Request, account_id: int) -> HttpResponse:
    account = found(Account, account_id)
    if account == request.user:
        raise HubError("change your own password on your account's page")
    if agreed(request):
        account = accounts.set_password(request.actor, account.username, None)
        second_factor.turn_off(request.actor, account.username)
        return _link(request, account)
    consequence = "They will be logged out, and you will get a one-time log-in to pass on to them."
    if account.second_factor:
        consequence += " Their second factor is turned off too."
    question = Question(f"Reset the password of {account.username}?", consequence, "Reset", True)
    return ask(request, question, reverse("accounts"))


def _link(request: Request, account: Account) -> HttpResponse:
    link = request.build_absolute_uri(one_time.path_for(account))
    return show(request, "accounts/link", account=account, link=link)

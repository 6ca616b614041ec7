"""Logging in and out, and one's own password. django-axes counts the failures."""

from typing import Any

from django.contrib import auth
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from facelatch_hub.accounts import accounts
from facelatch_hub.accounts.forms import LogInForm, PasswordForm
from facelatch_hub.common.authorisation import SYSTEM, Actor, changing
from facelatch_hub.console import one_time
from facelatch_hub.console.form import Form
from facelatch_hub.console.pages import Request, check_password, done, page, show
from facelatch_hub.models import Account, AuditEntry, Role

_BY_PASSWORD = "django.contrib.auth.backends.ModelBackend"


class LogIn(LoginView):
    template_name = "console/log_in.html"
    form_class = LogInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, no_accounts=not Account.objects.exists())

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        _note_arrival(accounts.get(form.get_user().get_username()), "")
        return super().form_valid(form)

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        # A name that is no account's is often a password in the wrong box, so it is not recorded.
        known = Account.objects.filter(username=form.cleaned_data.get("username")).first()
        throttled = getattr(self.request, "axes_locked_out", False)
        if known and form.non_field_errors():
            _note_failure(known, self.request.META["REMOTE_ADDR"], throttled)
        return super().form_invalid(form)


@never_cache
def welcome(request: HttpRequest, account_id: int, token: str) -> HttpResponse:
    """The link lasts until a password is chosen, so no preview or skipped step uses it up."""
    with changing(SYSTEM, Role.ADMINISTRATOR):
        if (account := one_time.account_of(account_id, token)) is None:
            return render(request, "console/welcome.html", status=410)
        needs_password = not account.has_usable_password()
        form = PasswordForm.of(request, account=account) if needs_password else Form.of(request)
        if form.is_valid():
            with form.taking_refusals():
                if needs_password:
                    password = form.cleaned_data["password"]
                    account = accounts.set_password(Actor.of(account), account.username, password)
                auth.login(request, account, _BY_PASSWORD)
                _note_arrival(account, "by one-time link")
                return redirect("doors")
    return render(request, "console/welcome.html", {"account": account, "form": form})


@never_cache
def log_out(request: HttpRequest) -> HttpResponse:
    """Not behind the log-in, which would send someone whose log-in had expired back here."""
    if request.method != "POST":
        return redirect("doors")
    if isinstance(request.user, Account):
        Actor.of(request.user).record("logged_out")
    auth.logout(request)
    return redirect("log-in")


@page(Role.VIEWER)
def me(request: Request) -> HttpResponse:
    form, name = PasswordForm.of(request, account=request.user), request.user.username
    if form.is_valid():
        with form.taking_refusals():
            if current := form.cleaned_data.get("current"):
                check_password(request, current)
            account = accounts.set_password(request.actor, name, form.cleaned_data["password"])
            request.user = account
            auth.update_session_auth_hash(request, account)
            return done(request, "Your password is set.", "doors")
    return show(request, "me/account", form=form)


def _note_failure(account: Account, address: str, locked_out: bool) -> None:
    """A lock-out is recorded once, however long the tries go on."""
    entry = {"action": "locked_out" if locked_out else "log_in_failed", "detail": f"from {address}"}
    theirs = AuditEntry.objects.filter(actor=account.username, detail=entry["detail"])
    if not (locked_out and theirs.order_by("-pk").values(*entry).first() == entry):
        Actor(account.username, Role(account.role)).record(entry["action"], entry["detail"])


def _note_arrival(account: Account, how: str) -> None:
    SessionStore.clear_expired()
    Actor.of(account).record("logged_in", how)

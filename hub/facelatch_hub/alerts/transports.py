"""Sending a mail, and calling the webhook."""

import json
import smtplib
import ssl
import urllib.request
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.client import HTTPException
from urllib.parse import urlencode

from facelatch.config import ConfigError, is_loopback, read_text
from facelatch_hub.boot import current
from facelatch_hub.config import EmailSettings, is_mailbox
from facelatch_hub.errors import HubError

TIMEOUT_S = 10
FAILURES = (OSError, HTTPException, ConfigError, UnicodeError)

_AS_WRITTEN = policy.SMTP.clone(refold_source="none")


def require_email() -> EmailSettings:
    if (settings := current().config.alerts.email) is None:
        raise HubError("the hub cannot send mail: add [alerts.email] to hub.toml, and restart it")
    return settings


def mail(
    to: Collection[str], subject: str, text: str, files: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Returns each address that did not get it, with the cause. `files` are CSV or HTML.

    It raises one of `FAILURES` only if the server cannot be used at all.
    """
    settings = require_email()
    failed = {address: "it is no email address" for address in to if not is_mailbox(address)}
    sound = [address for address in to if address not in failed]
    # An address in another script needs what few servers offer, and so travels alone.
    waiting = [[each for each in sound if each.isascii()], *([e] for e in sound if not e.isascii())]
    while waiting:
        if not (some := waiting.pop(0)):
            continue
        with _connected(settings) as server:
            refused = _hand_over(server, settings, some, _message(some, subject, text, files or {}))
        if len(refused) == len(some) > 1:  # one of them may have spoilt it for the others
            waiting += [[each] for each in some]
        else:
            failed |= refused
    return failed


def _message(to: list[str], subject: str, text: str, files: Mapping[str, str]) -> EmailMessage:
    sender, message = require_email().sender, EmailMessage(_AS_WRITTEN)
    # Set as it is to be sent: Python would decode an encoded word in it, line breaks and all.
    subject = " ".join(subject.split())
    charset = "us-ascii" if subject.isascii() and "=?" not in subject else "utf-8"
    message.set_raw("Subject", Header(subject, charset, header_name="Subject").encode())
    message["From"], message["To"] = sender, ", ".join(to)
    message["Date"] = formatdate()
    message["Message-ID"] = make_msgid(domain=sender.split("@")[1])
    message.set_content(text, cte="quoted-printable")
    for name, content in files.items():
        message.add_attachment(
            content, subtype=name.rpartition(".")[2], filename=name, cte="base64"
        )
    return message


def _hand_over(
    server: smtplib.SMTP, settings: EmailSettings, to: list[str], message: EmailMessage
) -> dict[str, str]:
    try:
        refused = server.send_message(message, settings.sender, to)
    except smtplib.SMTPRecipientsRefused as error:  # it may have hung up before the last of them
        refused = dict.fromkeys(to, next(iter(error.recipients.values()))) | error.recipients
    except smtplib.SMTPDataError as error:
        return dict.fromkeys(to, _answer(error.smtp_code, error.smtp_error))
    except smtplib.SMTPNotSupportedError:
        return dict.fromkeys(to, "the mail server takes only addresses in ASCII")
    return {address: _answer(*reply) for address, reply in refused.items()}


def _answer(code: int, words: bytes | str) -> str:
    text = words if isinstance(words, str) else words.decode(errors="replace")
    return f"the mail server answered {code} {' '.join(text[:200].split())}"


def cause(error: Exception) -> str:
    """Of one of `FAILURES`, in words."""
    if isinstance(error, smtplib.SMTPResponseException):
        return _answer(error.smtp_code, error.smtp_error)
    reason = getattr(error, "reason", None)
    return (
        cause(reason)
        if isinstance(reason, OSError)
        else getattr(error, "strerror", "") or str(error)
    )


@contextmanager
def _connected(settings: EmailSettings) -> Iterator[smtplib.SMTP]:
    tls, implicit = ssl.create_default_context(), settings.port == smtplib.SMTP_SSL_PORT
    server = (
        smtplib.SMTP_SSL(settings.host, settings.port, timeout=TIMEOUT_S, context=tls)
        if implicit
        else smtplib.SMTP(settings.host, settings.port, timeout=TIMEOUT_S)
    )
    try:
        if not (implicit or is_loopback(settings.host)):
            server.starttls(context=tls)
        _log_in(server, settings)
        yield server
        with suppress(OSError):  # the mail is taken, and must not be sent again
            server.quit()
    finally:
        server.close()


def _log_in(server: smtplib.SMTP, settings: EmailSettings) -> None:
    secret = read_text(settings.password_file).rstrip("\n") if settings.password_file else ""
    if settings.token_url:
        user, token = settings.username or settings.sender, _token(settings, secret)
        bearer = f"user={user}\1auth=Bearer {token}\1\1"
        server.ehlo_or_helo_if_needed()
        server.auth("XOAUTH2", lambda challenge=None: "" if challenge else bearer)
    elif settings.username and secret:
        server.login(settings.username, secret)


def _token(settings: EmailSettings, secret: str) -> str:
    """By OAuth's client credentials, since Microsoft 365 takes no password."""
    form = {"grant_type": "client_credentials", "scope": settings.scope}
    form |= {"client_id": str(settings.client_id), "client_secret": secret}
    try:
        answer = post(str(settings.token_url), urlencode(form), "x-www-form-urlencoded")
        return str(json.loads(answer)["access_token"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise OSError(f"token_url gave no token for the mail server: {cause(error)}") from None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """A redirect is a failure: only the configured address is ever called."""


def post(url: str, body: str, kind: str, headers: Mapping[str, str] | None = None) -> bytes:
    every = {"Content-Type": f"application/{kind}", **(headers or {})}
    request = urllib.request.Request(url, body.encode(), every)
    with urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_S) as answer:
        return bytes(answer.read(100_000))


def webhook(text: str) -> None:
    if url := current().config.alerts.webhook:
        post(url, text, "json")

"""Sending a mail, and calling the webhook."""

import smtplib
import ssl
import urllib.request
from collections.abc import Collection, Mapping
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.client import HTTPException

from facelatch.config import ConfigError, is_loopback, read_text
from facelatch_hub.boot import current
from facelatch_hub.config import EmailSettings
from facelatch_hub.errors import HubError

TIMEOUT_S = 10
FAILURES = (OSError, HTTPException, ConfigError)


def require_email() -> EmailSettings:
    if (settings := current().config.alerts.email) is None:
        raise HubError("the hub cannot send mail: add [alerts.email] to hub.toml, and restart it")
    return settings


def mail(
    to: Collection[str], subject: str, text: str, files: Mapping[str, str] | None = None
) -> list[str]:
    """Returns the addresses that the server refused, if it took any. `files` are CSV or HTML."""
    settings, message = require_email(), EmailMessage()
    message["Subject"] = " ".join(subject.split())
    message["From"], message["To"] = settings.sender, ", ".join(to)
    message["Date"] = formatdate()
    message["Message-ID"] = make_msgid(domain=settings.sender.split("@")[1])
    message.set_content(text, cte="quoted-printable")
    for name, content in (files or {}).items():
        message.add_attachment(
            content, subtype=name.rpartition(".")[2], filename=name, cte="base64"
        )
    tls, implicit = ssl.create_default_context(), settings.port == smtplib.SMTP_SSL_PORT
    with (
        smtplib.SMTP_SSL(settings.host, settings.port, timeout=TIMEOUT_S, context=tls)
        if implicit
        else smtplib.SMTP(settings.host, settings.port, timeout=TIMEOUT_S)
    ) as server:
        if not (implicit or is_loopback(settings.host)):
            server.starttls(context=tls)
        if settings.username and settings.password_file:
            server.login(settings.username, read_text(settings.password_file).rstrip("\n"))
        return list(server.send_message(message))


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """A redirect is a failure: only the configured address is ever called."""


def webhook(text: str) -> None:
    if url := current().config.alerts.webhook:
        request = urllib.request.Request(url, text.encode(), {"Content-Type": "application/json"})
        urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_S).close()

"""Carrying alerts to their channels: in order, and at least once."""

import logging
import smtplib
import ssl
import urllib.request
from collections.abc import Callable
from datetime import timedelta
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.client import HTTPException

from django.utils import timezone

from facelatch.config import ConfigError, is_loopback, read_text
from facelatch.messages.alert import AlertChange
from facelatch_hub.boot import current
from facelatch_hub.models import Delivery
from facelatch_hub.services.checking import storable

log = logging.getLogger(__name__)

TIMEOUT_S = 10
RETRY_AFTER = timedelta(seconds=30)
GIVE_UP_AFTER = timedelta(days=1)
AT_ONCE = 50


def carry(channel: str, send: Callable[[str], None]) -> None:
    queue = Delivery.objects.filter(channel=channel).order_by("pk")
    for delivery in queue[:AT_ONCE]:
        now, this = timezone.now(), Delivery.objects.filter(pk=delivery.pk)
        # Postponing it is also the claim that keeps other workers off it.
        postponed = now < delivery.due <= now + RETRY_AFTER  # any later, and the clock went back
        if postponed or not this.filter(due=delivery.due).update(due=now + RETRY_AFTER):
            return
        try:
            send(delivery.message)
        except (OSError, HTTPException, ConfigError) as error:
            log.warning("an alert was not sent by %s: %s", channel, error)
            if now - delivery.created < GIVE_UP_AFTER:
                this.update(failure=storable(str(error)))
                return
        this.delete()


def turn() -> None:
    carry("email", _email)
    carry("webhook", _webhook)


def _email(text: str) -> None:
    if (settings := current().config.alerts.email) is None:
        return
    change, mail = AlertChange.model_validate_json(text), EmailMessage()
    mail["Subject"] = f"Facelatch: {change.door or 'site'}: {change.kind} {change.state}"
    mail["From"], mail["To"] = settings.sender, ", ".join(settings.to)
    mail["Date"], mail["Message-ID"] = (
        formatdate(),
        make_msgid(domain=settings.sender.split("@")[1]),
    )
    mail.set_content(
        f"{change.detail}\n\n{change.state} {timezone.localtime(change.time):%F %T %Z}"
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
        server.send_message(mail)


class _StayPut(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """A redirect is a failure: only the configured address is ever called."""


def _webhook(text: str) -> None:
    if url := current().config.alerts.webhook:
        request = urllib.request.Request(url, text.encode(), {"Content-Type": "application/json"})
        urllib.request.build_opener(_StayPut).open(request, timeout=TIMEOUT_S).close()

"""Carrying alerts to their channels: in order, and at least once."""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from facelatch.messages.alert import AlertChange
from facelatch_hub.alerts import alert_routing, transports
from facelatch_hub.common.validation import storable
from facelatch_hub.models import Delivery

log = logging.getLogger(__name__)

RETRY_AFTER = timedelta(seconds=30)
GIVE_UP_AFTER = timedelta(days=1)
AT_ONCE = 50


def carry(channel: str, send: Callable[[str], None], **only: str) -> None:
    queue = Delivery.objects.filter(channel=channel, **only).order_by("pk")
    for delivery in queue[:AT_ONCE]:
        now, this = timezone.now(), Delivery.objects.filter(pk=delivery.pk)
        # Postponing it is also the claim that keeps other workers off it.
        postponed = now < delivery.due <= now + RETRY_AFTER  # any later, and the clock went back
        if postponed or not this.filter(due=delivery.due).update(due=now + RETRY_AFTER):
            return
        try:
            send(delivery.message)
        except transports.FAILURES as error:
            log.warning("an alert was not sent by %s: %s", channel, error)
            if now - delivery.created < GIVE_UP_AFTER:
                this.update(failure=storable(str(error)))
                return
        this.delete()


def turn() -> None:
    # Each severity queues apart, so that a bad address for notices holds up nothing graver.
    for severity in alert_routing.SEVERITIES:
        carry("email", _email, severity=severity)
    carry("webhook", transports.webhook)


def _email(text: str) -> None:
    for address in alert_routing.mail(AlertChange.model_validate_json(text)):
        log.warning("the mail server refused an alert for %s", address)

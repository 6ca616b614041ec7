"""Carrying alerts to their transports: in order, and at least once."""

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


def carry(transport: str, send: Callable[[Delivery], object], **only: str) -> None:
    queue = Delivery.objects.filter(transport=transport, **only).order_by("pk")
    for delivery in queue[:AT_ONCE]:
        now, this = timezone.now(), Delivery.objects.filter(pk=delivery.pk)
        # Postponing it is also the claim that keeps other workers off it.
        postponed = now < delivery.due <= now + RETRY_AFTER  # any later, and the clock went back
        if postponed or not this.filter(due=delivery.due).update(due=now + RETRY_AFTER):
            return
        try:
            send(delivery)
        except transports.FAILURES as error:
            log.warning("an alert was not sent by %s: %s", transport, error)
            if now - delivery.created < GIVE_UP_AFTER:
                this.update(failure=storable(transports.cause(error)))
                return
        this.delete()


def turn() -> None:
    # Each severity queues apart, and each address that has failed, so that none holds up another.
    for severity in alert_routing.TOPICS:
        carry("email", _mail_everyone, severity=severity, address="")
    carry("webhook", lambda delivery: transports.webhook(delivery.message))
    apart = Delivery.objects.exclude(address="").values_list("severity", "address").distinct()
    for queue, address in apart.order_by("severity", "address"):
        carry("email", _mail_one, severity=queue, address=address)


def trouble() -> str | None:
    """What cannot be sent to people just now, and why."""
    stuck = Delivery.objects.exclude(failure="").exclude(transport="mqtt")
    causes = {
        f"to {address}" if address else f"by {transport}": failure
        for transport, address, failure in stuck.values_list("transport", "address", "failure")
    }
    told = "; ".join(f"{way}: {failure}" for way, failure in sorted(causes.items())[:5])
    return f"alerts cannot be sent {told}" if told else None


def _mail_everyone(delivery: Delivery) -> None:
    """Whoever is still owed an earlier mail gets this one after it."""
    to = alert_routing.recipients(delivery.severity)
    owed = set(
        Delivery.objects.filter(severity=delivery.severity, address__in=to).values_list(
            "address", flat=True
        )
    )
    failed = _mail(delivery, [address for address in to if address not in owed])
    Delivery.objects.bulk_create(
        Delivery(
            transport="email",
            severity=delivery.severity,
            address=address,
            message=delivery.message,
            due=timezone.now() + RETRY_AFTER * (address in failed),
            failure=storable(failed.get(address, "")),
        )
        for address in (*owed, *failed)
    )


def _mail_one(delivery: Delivery) -> None:
    subscribed = delivery.address in alert_routing.recipients(delivery.severity)
    if subscribed and (failed := _mail(delivery, [delivery.address])):
        raise OSError(failed[delivery.address])


def _mail(delivery: Delivery, to: list[str]) -> dict[str, str]:
    return alert_routing.mail(AlertChange.model_validate_json(delivery.message), to)

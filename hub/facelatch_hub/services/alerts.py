"""Raising and clearing alerts. Each change is queued once for every channel."""

from collections.abc import Mapping
from datetime import timedelta

from django.utils import timezone

from facelatch.messages.alert import AlertChange
from facelatch_hub.boot import current
from facelatch_hub.models import Alert, Delivery, Role
from facelatch_hub.services.acting import SYSTEM, changing
from facelatch_hub.services.checking import storable
from facelatch_hub.services.fleet import open_alerts

# Raised from the log. They stay this long, so that someone watching sees even a brief one.
BRIEF = ("forced_open", "held_open", "tamper", "log_lost", "duress", "pin_locked", "tailgating")
SHOWN_FOR = timedelta(seconds=60)
DURESS_SHOWN_FOR = timedelta(minutes=15)

Key = tuple[int | None, str]
"""A door's id, or None for the site, and a kind."""


def settle(faults: Mapping[Key, str]) -> None:
    """Make the open alerts these, and no others."""
    wanted = {key: storable(detail) for key, detail in faults.items()}
    standing = {(alert.door_id, alert.kind): alert for alert in open_alerts()}
    fresh = {key: alert.detail for key, alert in standing.items() if _lingers(alert)}
    if {key: alert.detail for key, alert in standing.items()} == fresh | wanted:
        return
    with changing(SYSTEM, Role.ADMINISTRATOR):
        for alert in open_alerts():
            detail = wanted.pop((alert.door_id, alert.kind), None)
            if detail is None and not _lingers(alert):
                alert.cleared = timezone.now()
                _announce(alert)
            alert.detail = detail or alert.detail
            alert.save()
        for (door_id, kind), detail in wanted.items():
            _announce(Alert.objects.create(door_id=door_id, kind=kind, detail=detail))


def raise_once(door_id: int, kind: str, detail: str) -> None:
    """For trouble that may be over by the next `settle`. Within `changing`."""
    if not Alert.objects.filter(door_id=door_id, kind=kind, cleared=None).exists():
        _announce(Alert.objects.create(door_id=door_id, kind=kind, detail=detail))


def _lingers(alert: Alert) -> bool:
    shown_for = DURESS_SHOWN_FOR if alert.kind == "duress" else SHOWN_FOR
    return alert.kind in BRIEF and abs(timezone.now() - alert.raised) < shown_for


def _announce(alert: Alert) -> None:
    message = AlertChange(
        id=alert.pk,
        state="cleared" if alert.cleared else "raised",
        kind=alert.kind,
        door=alert.door.name if alert.door else None,
        detail=alert.detail,
        time=alert.cleared or alert.raised,
    )
    settings = current().config.alerts
    channels = {"mqtt": True, "email": settings.email, "webhook": settings.webhook}
    Delivery.objects.bulk_create(
        Delivery(channel=channel, message=message.model_dump_json())
        for channel, configured in channels.items()
        if configured
    )

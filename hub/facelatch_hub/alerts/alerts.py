"""Raising and clearing alerts. Each change is queued once for every transport."""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta

from django.utils import timezone

from facelatch.messages.alert import AlertChange
from facelatch_hub.alerts import alert_routing, alert_words
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import SYSTEM, changing, in_steps
from facelatch_hub.common.validation import storable
from facelatch_hub.doors.fleet import open_alerts
from facelatch_hub.models import Alert, Delivery, Event, Role

# Raised from the log. They stay this long, so that someone watching sees even a brief one.
BRIEF = ("forced_open", "held_open", "tamper", "log_lost", "duress", "pin_locked", "tailgating")
SHOWN_FOR = timedelta(seconds=60)
DURESS_SHOWN_FOR = timedelta(minutes=15)
ALERTS_AT_ONCE = 50
_FOR_PEOPLE = ("email", "webhook")  # the transports that a mute holds back

Key = tuple[int | None, str]
"""A door's id, or None for the site, and a kind."""


def settle(faults: Mapping[Key, str]) -> None:
    """Make the open alerts these, and no others."""
    standing = {(alert.door_id, alert.kind): alert for alert in open_alerts()}
    known = {*faults, *standing}
    wanted = {
        key: storable(detail)
        for key, detail in faults.items()
        if key in standing or not _follows_from_silence(key, known)
    }
    unsettled = [
        key
        for key in {**standing, **wanted}
        if key not in standing or not _stands(standing[key], wanted.get(key))
    ]
    for some in in_steps(unsettled, ALERTS_AT_ONCE):
        with changing(SYSTEM, Role.ADMINISTRATOR):
            standing = {(alert.door_id, alert.kind): alert for alert in open_alerts()}
            for key in some:
                if key in standing:
                    _update(standing[key], wanted.get(key))
                elif key in wanted:
                    _raise(*key, wanted[key])


def _stands(alert: Alert, detail: str | None) -> bool:
    same = _lingers(alert) if detail is None else detail == alert.detail
    return same and not _mute_is_over(alert)


def _update(alert: Alert, detail: str | None) -> None:
    if detail is None and not _lingers(alert):
        alert.cleared = timezone.now()
        _announce(alert)
    elif _mute_is_over(alert):
        alert.muted = False
        _queue(alert, _FOR_PEOPLE)
    alert.detail = detail or alert.detail
    alert.save()


def raise_once(door_id: int, kind: str, detail: str) -> None:
    """For trouble that may be over by the next `settle`. Within `changing`."""
    standing = Alert.objects.filter(door_id=door_id, kind=kind, cleared=None)
    if kind == "duress":  # each is a call for help, and takes the place of the one before
        standing.update(cleared=timezone.now())
    if not standing.exists():
        _raise(door_id, kind, detail)


def mail_ring(ring: Event) -> None:
    """It is queued like an alert, and no mute holds it back."""
    if alert_routing.recipients(alert_routing.BELL):
        change = as_change(Alert(0, door=ring.door, kind="doorbell", raised=ring.time))
        message = change.model_dump_json()
        Delivery.objects.create(transport="email", severity=alert_routing.BELL, message=message)


def _lingers(alert: Alert) -> bool:
    shown_for = DURESS_SHOWN_FOR if alert.kind == "duress" else SHOWN_FOR
    return alert.kind in BRIEF and abs(timezone.now() - alert.raised) < shown_for


def _follows_from_silence(key: Key, others: Collection[Key]) -> bool:
    """A door that is away falls behind, and needs time to catch up. That is still one outage."""
    door_id, kind = key
    if kind != "stale":
        return False
    lately = timezone.now() - timedelta(seconds=current().config.alerts.stale_s)
    just_back = Alert.objects.filter(door=door_id, kind="silent", cleared__gt=lately)
    return (door_id, "silent") in others or just_back.exists()


def _mute_is_over(alert: Alert) -> bool:
    return alert.muted and not alert_routing.is_muted(alert.door_id, alert.kind)


def as_change(alert: Alert) -> AlertChange:
    door = alert.door.name if alert.door else None
    return AlertChange(
        id=alert.pk,
        state="cleared" if alert.cleared else "raised",
        kind=alert.kind,
        door=door,
        detail=alert.detail,
        time=alert.cleared or alert.raised,
        severity=alert_words.kind_of(alert.kind, door is not None).severity,
        text=alert_words.told(alert.kind, door, alert.detail, bool(alert.cleared)),
    )


def _raise(door_id: int | None, kind: str, detail: str) -> None:
    muted = alert_routing.is_muted(door_id, kind)
    _announce(Alert.objects.create(door_id=door_id, kind=kind, detail=detail, muted=muted))


def _announce(alert: Alert) -> None:
    """Whoever heard that it was raised hears that it is over, muted or not."""
    if alert.kind == "duress" and alert.cleared:  # the hub cannot tell anyone that they are safe
        _queue(alert, ["mqtt", "webhook"])
    else:
        _queue(alert, ["mqtt"] if alert.muted else ["mqtt", *_FOR_PEOPLE])


def _queue(alert: Alert, transports: Iterable[str]) -> None:
    change, settings = as_change(alert), current().config.alerts
    configured = {"mqtt": True, "email": settings.email, "webhook": settings.webhook}
    Delivery.objects.bulk_create(
        Delivery(transport=transport, severity=change.severity, message=change.model_dump_json())
        for transport in transports
        if configured[transport]
    )

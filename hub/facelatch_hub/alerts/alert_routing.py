"""Who hears of alerts: recipients by severity, mutes for maintenance, and a test."""

from collections.abc import Collection
from datetime import timedelta
from typing import Annotated, Literal, get_args

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from facelatch.door.settings import Settings
from facelatch.messages.alert import AlertChange, Severity
from facelatch_hub.alerts import alert_words, transports
from facelatch_hub.boot import current
from facelatch_hub.common import restrictions, times
from facelatch_hub.common.authorisation import Actor, changing, differences
from facelatch_hub.common.validation import Note, checked, storable
from facelatch_hub.config import EmailAddress
from facelatch_hub.doors import doors
from facelatch_hub.errors import HubError, Invalid
from facelatch_hub.models import Mute, Recipient, Role

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
BELL = "bell"  # it is no alert, and is mailed only to those who ask for it
TOPICS = (*SEVERITIES, BELL)
LONGEST_MUTE = timedelta(days=7)
NEVER_MUTED = ("duress", "fire")


class Subscription(Settings):
    address: Annotated[str, Field(max_length=254)]  # one that was stored unsound can be removed
    severities: frozenset[Severity | Literal["bell"]]


class _Mailbox(Settings):
    address: EmailAddress


class _Test(Settings):
    severity: Severity


class _Reason(Settings):
    reason: Annotated[Note, Field(max_length=200)]


def recipients(severity: str) -> list[str]:
    """Those in `hub.toml` hear of every alert."""
    if (email := current().config.alerts.email) is None:
        return []
    chosen = [
        each.address
        for each in Recipient.objects.order_by("address")
        if severity in each.severities
    ]
    return list(dict.fromkeys(chosen if severity == BELL else [*email.to, *chosen]))


def subscribe(actor: Actor, address: str, severities: Collection[str]) -> None:
    """In place of what it had. With no severity, the address is removed."""
    with changing(actor, Role.ADMINISTRATOR):
        wanted = checked(Subscription, {"address": address, "severities": severities})
        listed = [each for each in TOPICS if each in wanted.severities]
        known = Recipient.objects.filter(address__iexact=storable(wanted.address))
        before = known.values_list("severities", flat=True).first() or []
        if changes := differences({"severities": before}, {"severities": listed}):
            known.delete()
            if listed:
                checked(_Mailbox, {"address": address})
                transports.require_email()
                Recipient.objects.create(address=wanted.address, severities=listed)
            actor.record("recipient_changed", wanted.address, changes=changes)
            restrictions.note_mail("alerts", [address] * bool(before), [address] * bool(listed))


def mutes() -> QuerySet[Mute]:
    """Those in force. A clock that is put back ends one, rather than drawing it out."""
    now = timezone.now()
    return (
        Mute.objects.filter(started__lte=now, until__gt=now)
        .select_related("door")
        .order_by("until")
    )


def is_muted(door_id: int | None, kind: str) -> bool:
    return kind not in NEVER_MUTED and any(each.door_id in (None, door_id) for each in mutes())


def mute(actor: Actor, door_name: str | None, length: timedelta, reason: str = "") -> Mute:
    """Without a door, the whole site. Alerts are still raised and shown, but not sent.

    A longer mute that is in force there stays, and is returned.
    """
    with changing(actor, Role.ADMINISTRATOR):
        if not timedelta(0) < length <= LONGEST_MUTE:
            raise Invalid(f"a mute lasts more than no time, and at most {LONGEST_MUTE.days} days")
        door, now = None if door_name is None else doors.get(door_name), timezone.now()
        note = checked(_Reason, {"reason": reason}).reason
        if longer := mutes().filter(door=door, until__gt=now + length).first():
            return longer
        Mute.objects.filter(door=door).delete()
        made = Mute.objects.create(
            door=door, started=now, until=now + length, actor=actor.name, reason=note
        )
        actor.record("alerts_muted", f"until {times.local(made.until)} {note}".strip(), door=door)
    return made


def unmute(actor: Actor, door_name: str | None) -> None:
    with changing(actor, Role.OPERATOR):
        door = None if door_name is None else doors.get(door_name)
        if mutes().filter(door=door).delete()[0]:
            actor.record("alerts_unmuted", door=door)


def mail(change: AlertChange, to: list[str]) -> dict[str, str]:
    """Returns each address that did not get it, with the cause."""
    if not to:
        return {}
    over = change.state == "cleared"
    text = change.text or alert_words.told(change.kind, change.door, change.detail, over)
    time = f"{timezone.localtime(change.time):%F %T %Z}"
    facts = f"{time}\n{change.severity}: {change.kind} {change.state}"
    subject = alert_words.subject(change.kind, change.door, over)
    return transports.mail(to, f"Facelatch: {subject}", f"{text}\n\n{facts}")


def send_test(actor: Actor, severity: str = "critical") -> list[str]:
    """At once, and past any mute. Returns where it went; a failure raises."""
    actor.require(Role.ADMINISTRATOR)
    chosen, detail = (
        checked(_Test, {"severity": severity}).severity,
        f"this was asked for by {actor.name}",
    )
    change = AlertChange(
        id=0,
        state="raised",
        kind="test",
        door=None,
        detail=detail,
        time=timezone.now(),
        severity=chosen,
        text=alert_words.told("test", None, detail),
    )
    reached, faults = recipients(chosen), []
    try:
        faults += [f"{to} got no mail: {why}" for to, why in mail(change, reached).items()]
    except transports.FAILURES as error:
        faults.append(f"the mail was not sent: {transports.cause(error)}")
    try:
        transports.webhook(change.model_dump_json())
    except transports.FAILURES as error:
        faults.append(f"the webhook failed: {transports.cause(error)}")
    reached += ["the webhook"] if current().config.alerts.webhook else []
    if faults or not reached:
        raise HubError(
            "; ".join(faults)
            or f"nobody would hear of a {chosen} alert: add a recipient or a webhook"
        )
    actor.record("alert_tested", chosen)
    return reached

"""Decisions and door events for other systems, as Standard Webhooks: in order, at least once.

Nothing is queued. Each webhook follows the log by a cursor, so it names nobody who has been erased.
"""

import base64
import json
from datetime import timedelta

from django.db.models import Max
from django.utils import timezone
from django.utils.crypto import salted_hmac
from standardwebhooks import Webhook

from facelatch.config import ConfigError, read_text
from facelatch_hub.alerts import transports
from facelatch_hub.boot import current
from facelatch_hub.common.validation import storable
from facelatch_hub.events import events
from facelatch_hub.models import Event, WebhookCursor

AT_ONCE = 200
CLAIM = timedelta(seconds=6 * transports.TIMEOUT_S)
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=5), timedelta(minutes=5)
FAILURES_TO_ALERT = 3
LEAST_SECRET_BYTES = 24


def secret_of(name: str) -> str:
    """The hub's own follows from its key and the name, so a restore keeps it."""
    if (file := current().config.webhooks[name].secret_file) is None:
        made = salted_hmac("webhook secret", name, algorithm="sha256").digest()
        return f"whsec_{base64.b64encode(made).decode()}"
    text = read_text(file).strip()
    try:
        if len(base64.b64decode(text.removeprefix("whsec_"), validate=True)) >= LEAST_SECRET_BYTES:
            return text
    except ValueError:
        pass
    raise ConfigError(f"{file} must hold whsec_, and {LEAST_SECRET_BYTES} or more bytes in base64")


def begin() -> None:
    """A new one starts with the next event, and one that is no longer named is forgotten."""
    names, last = current().config.webhooks, Event.objects.aggregate(last=Max("pk"))["last"]
    WebhookCursor.objects.exclude(name__in=names).delete()
    cursors = [WebhookCursor(name, last or 0) for name in names]
    WebhookCursor.objects.bulk_create(cursors, ignore_conflicts=True)


def send_due(name: str) -> None:
    cursor, now = WebhookCursor.objects.get(name=name), timezone.now()
    if now < cursor.due <= now + LONGEST_RETRY:  # any later, and the clock went back
        return
    news = events.following(events.Filter(), cursor.after, AT_ONCE)
    wanted = current().config.webhooks[name].types
    for event in news:
        if {type_of(event), type_of(event).partition(".")[0]}.isdisjoint(wanted):
            continue
        # Postponing it is also the claim that keeps other workers off it.
        if not _move(cursor, after=event.pk - 1, due=timezone.now() + CLAIM):
            return
        try:
            _send(name, event)
        except transports.FAILURES as error:
            wait = min(FIRST_RETRY * 2 ** min(cursor.failures, 10), LONGEST_RETRY)
            failure, due = storable(transports.cause(error)), timezone.now() + wait
            _move(cursor, failures=cursor.failures + 1, failure=failure, due=due)
            return
        cursor.failures = 0
    if news:
        _move(cursor, after=news[-1].pk, due=now, failures=0, failure="")


def trouble() -> str | None:
    stuck = WebhookCursor.objects.filter(failures__gte=FAILURES_TO_ALERT).order_by("name")
    return "; ".join(f"{each.name}: {each.failure}" for each in stuck[:5]) or None


def type_of(event: Event) -> str:
    is_decision = event.result != Event.Result.EVENT
    return f"decision.{event.result}" if is_decision else f"door.{event.what}"


def _move(cursor: WebhookCursor, **values: object) -> bool:
    """False if another worker has moved it meanwhile."""
    unmoved = WebhookCursor.objects.filter(name=cursor.name, after=cursor.after, due=cursor.due)
    vars(cursor).update(values)
    return bool(unmoved.update(**values))


def _send(name: str, event: Event) -> None:
    data, now = events.EventOut.of(event).model_dump(mode="json"), timezone.now()
    kind, message_id = type_of(event), event.entry_id or str(event.pk)
    text = f"Door {event.door.name}: {kind.partition('.')[2].replace('_', ' ')}"  # for a chat
    body = json.dumps({"type": kind, "timestamp": data["time"], "text": text, "data": data})
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret_of(name)).sign(message_id, now, body),
    }
    transports.post(current().config.webhooks[name].url, body, "json", headers)

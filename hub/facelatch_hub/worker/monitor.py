"""What is wrong right now. `alerts` turns each change in that into an alert."""

import time
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, F, Q
from django.utils import timezone

from facelatch.home import lack_of_space
from facelatch.messages.sync import Heartbeat
from facelatch_hub.alerts import alerts, notifier, webhooks
from facelatch_hub.alerts.alerts import Key
from facelatch_hub.backups import nightly
from facelatch_hub.boot import current
from facelatch_hub.common import formatting
from facelatch_hub.common.authorisation import SYSTEM, changing
from facelatch_hub.credentials import enrolment, self_enrolment
from facelatch_hub.doors import fleet
from facelatch_hub.events import failed_faces
from facelatch_hub.models import Board, EnrolmentSession, Event, ReportSchedule, Role
from facelatch_hub.people import retention
from facelatch_hub.sync.connection import Connection
from facelatch_hub.sync.recorder import Recorder

CERTIFICATE_WARNING = timedelta(90)
RETENTION_EVERY_S, ADMISSIONS_EVERY_S = 60, 900


class AlertMonitor:
    def __init__(self, connection: Connection, recorder: Recorder) -> None:
        self._connection, self._recorder = connection, recorder
        self._connected_at_s = time.monotonic()
        self._expiring, self._count_at_s = 0, 0.0
        self._falling, self._compare_at_s = dict[int, str](), 0.0

    def turn(self) -> None:
        now_s, limits = time.monotonic(), current().config.alerts
        opened_at_s = self._connection.opened_at
        self._connected_at_s = self._connected_at_s if self._lost_link() else now_s
        faults: dict[Key, str] = {}
        # Doors are not blamed for a silence in which this worker could not have heard them.
        listening = opened_at_s is not None and now_s - opened_at_s > limits.silent_s
        unrecorded = timedelta(seconds=now_s - self._recorder.caught_up_s)
        already = {(alert.door_id, alert.kind) for alert in fleet.open_alerts()}
        _note_who_is_behind()
        if now_s >= self._compare_at_s:
            self._compare_at_s = now_s + ADMISSIONS_EVERY_S
            self._falling = failed_faces.falling_doors()
        for board in Board.objects.filter(retired=None).select_related("door"):
            if fall := self._falling.get(board.door_id):
                faults[board.door_id, "admissions"] = fall
            for kind, detail in _of_door(board, unrecorded):
                if listening or kind not in ("silent", "stale") or (board.door_id, kind) in already:
                    faults[board.door_id, kind] = detail
        faults |= _bursts()
        faults |= {(None, kind): detail for kind, detail in self._of_site()}
        alerts.settle(faults)
        for session_id in EnrolmentSession.objects.filter(
            state__in=EnrolmentSession.OPEN
        ).values_list("pk"):
            enrolment.get(*session_id)  # which closes one that is overdue

    def _lost_link(self) -> Connection | None:
        """A link that only listens takes minutes to notice a broker that has stalled."""
        links = (self._connection, self._recorder.connection)
        return next((link for link in links if link.opened_at is None), None)

    def _of_site(self) -> Iterator[tuple[str, str]]:
        away = time.monotonic() - self._connected_at_s > current().config.alerts.silent_s
        if (lost := self._lost_link()) and away and not fleet.worker_is_up():
            yield "broker", lost.fault or "the hub cannot reach its broker"
        if low := lack_of_space(current().home.folder):
            yield "disk", low
        if stopped := nightly.overdue():
            yield "backup", stopped
        if time.monotonic() >= self._count_at_s:
            self._count_at_s = time.monotonic() + RETENTION_EVERY_S
            self._expiring = len(retention.expiring())
        if self._expiring:
            yield "retention", f"faces to be erased within 30 days, unless used: {self._expiring}"
        if waiting := self_enrolment.awaiting_an_operator().count():
            yield "confirmation", f"members who cannot use their face until then: {waiting}"
        if stuck := notifier.trouble():
            yield "delivery", stuck
        if stuck := webhooks.trouble():
            yield "webhook", stuck
        if unsent := ReportSchedule.objects.exclude(failure="").first():
            yield "report", f"{unsent.name}: {unsent.failure}"


def _note_who_is_behind() -> None:
    in_step = Q(in_step_revision=F("door__revision"))
    newly = Board.objects.filter(retired=None, behind_since=None, last_seen__isnull=False)
    if (newly := newly.exclude(in_step)).exists():
        with changing(SYSTEM, Role.ADMINISTRATOR):
            newly.update(behind_since=timezone.now())


def _of_door(board: Board, unrecorded: timedelta) -> Iterator[tuple[str, str]]:
    """What was heard within the last `unrecorded` may still be waiting for the database."""
    now, limits, report = timezone.now(), current().config.alerts, board.latest
    if board.copied:
        yield "copied", "two computers use its keys: run `replace-door`, and join just one"
    if board.is_misunderstood:
        yield "protocol", "the hub does not understand it, so it takes no changes: upgrade it"
    if not (report and board.last_seen):
        if now > board.invited_until:
            yield "invitation", "it did not join in time: invite it again with `replace-door`"
        return
    silence = abs(now - board.last_seen) - unrecorded  # our clock may have gone back
    if silence.total_seconds() > limits.silent_s and not board.is_misunderstood:
        yield "silent", f"nothing has been heard since {timezone.localtime(board.last_seen):%F %T}"
    # Up to its last report: a door that has fallen silent is behind for that reason alone.
    behind = (
        board.last_seen - board.behind_since - unrecorded if board.behind_since else timedelta(0)
    )
    if board.awaits_review:
        yield "review", "it takes only what narrows access until `facelatch-hub review`"
    elif board.behind_since and behind.total_seconds() > limits.stale_s:
        since = f"{timezone.localtime(board.behind_since):%F %T}"
        yield "stale", f"it has not held what the hub wants since {since}"
    yield from _own_alarms(report)
    skew_s = (report.time - board.last_seen).total_seconds()
    if abs(skew_s) > limits.clock_s:
        way = "ahead of" if skew_s > 0 else "behind"
        yield "clock", f"its clock is {abs(skew_s) / 60:,.0f} min {way} the hub's"
    until = report.certificate_until
    settled_in = board.joined and now - board.joined > timedelta(hours=1)
    if until and settled_in and until - now < CERTIFICATE_WARNING:
        yield "certificate", f"its certificate has not been renewed, and ends on {until:%F}"


def _own_alarms(report: Heartbeat) -> Iterator[tuple[str, str]]:
    """Those about the link are left out: this very report got through."""
    for name, meaning in list(report.status.alarms.items())[:30]:
        if name not in ("broker", "hub") and name.isidentifier():
            yield name[:40], meaning
    if report.status.camera == "failed" and "camera" not in report.status.alarms:
        yield "camera", "the camera has failed"


def _bursts() -> dict[Key, str]:
    limits, now = current().config.alerts, timezone.now()
    within = timedelta(seconds=limits.refusals_within_s)
    lately = Event.objects.filter(result=Event.Result.REFUSED, time__range=(now - within, now))
    counts = lately.exclude(what="no_face").values_list("door").annotate(count=Count("pk"))
    detail = (
        f"{limits.refusals} or more refusals within {formatting.duration(limits.refusals_within_s)}"
    )
    return {(door, "refusals"): detail for door, count in counts if count >= limits.refusals}

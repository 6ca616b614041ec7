"""Prometheus metrics. They come from the database, so any hub process tells of the whole site."""

from collections.abc import Callable, Iterator

from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from facelatch_hub.api.auth import Token
from facelatch_hub.doors import fleet
from facelatch_hub.doors.fleet import DoorView
from facelatch_hub.models import Journal, Person


def _decision_seconds(door: DoorView) -> float | None:
    ms = door.report.status.timings.median_ms if door.report else None
    return None if ms is None else ms / 1000


_OF_A_DOOR: dict[str, tuple[str, Callable[[DoorView], float | None]]] = {
    "online": ("Whether it is in touch", lambda door: door.connection == "online"),
    "in_step": ("Whether it holds what it should", lambda door: door.sync == "in step"),
    "unconfirmed_removals": ("Removals yet to confirm", lambda door: door.unconfirmed_removals),
    "people": ("People that it holds", lambda door: door.report.people if door.report else None),
    "log_backlog": (
        "Log entries that it has yet to send",
        lambda door: door.report.status.backlog if door.report else None,
    ),
    "decision_seconds": ("Median compute time of its latest visits", _decision_seconds),
}


class _Fleet(Collector):
    def collect(self) -> Iterator[Metric]:
        up = fleet.worker_is_up()
        yield GaugeMetricFamily("facelatch_worker_up", "Whether a worker has the broker", value=up)
        yield GaugeMetricFamily("facelatch_people", "People at the hub", Person.objects.count())
        views = [view for view in fleet.overview() if view.door.board]
        yield from _doors(views)
        alerts = GaugeMetricFamily("facelatch_alert", "Alerts in force", labels=["door", "kind"])
        for alert in fleet.open_alerts():
            alerts.add_metric([alert.door.name if alert.door else "", alert.kind], 1)
        yield alerts
        yield from _logs()


def _doors(views: list[DoorView]) -> Iterator[Metric]:
    for name, (meaning, read) in _OF_A_DOOR.items():
        gauge = GaugeMetricFamily(f"facelatch_door_{name}", meaning, labels=["door"])
        for view in views:
            if (value := read(view)) is not None:
                gauge.add_metric([view.door.name], value)
        yield gauge
    labels = ["door", "software", "model"]
    info = GaugeMetricFamily("facelatch_door_info", "What it runs", labels=labels)
    for view in views:
        if view.report:
            status = view.report.status
            info.add_metric([view.door.name, status.software, status.model], 1)
    yield info


def _logs() -> Iterator[Metric]:
    for name, meaning, column in (
        ("entries", "Log entries accounted for", "complete_seq"),
        ("lost", "Log entries that the door no longer had", "lost"),
    ):
        counter = CounterMetricFamily(f"facelatch_door_log_{name}", meaning, labels=["door"])
        for door, count in Journal.objects.values_list("door__name").annotate(Sum(column)):
            counter.add_metric([door], count)
        yield counter


@require_GET
def metrics(request: HttpRequest) -> HttpResponse:
    if Token()(request) is None:
        return HttpResponse(
            "a token is needed\n", status=401, headers={"WWW-Authenticate": "Bearer"}
        )
    return HttpResponse(generate_latest(_Fleet()), content_type=CONTENT_TYPE_LATEST)

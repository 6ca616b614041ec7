"""The jobs that may compute for long, and that no door waits for."""

import time
from contextlib import AbstractContextManager
from functools import partial

from facelatch_hub.alerts import webhooks
from facelatch_hub.boot import current
from facelatch_hub.credentials import enrolment, faces, looks, self_enrolment
from facelatch_hub.doors import broker_files
from facelatch_hub.events import events
from facelatch_hub.members import mail
from facelatch_hub.models import Discrepancy, EnrolmentSession
from facelatch_hub.people import retention
from facelatch_hub.reports import schedules
from facelatch_hub.sync import adoption
from facelatch_hub.worker.threads import on_threads

TEMPLATES_EVERY_S, SETTLE_EVERY_S = 60, 1


def doing_chores() -> AbstractContextManager[None]:
    hooks = {
        f"webhook {n}": (partial(webhooks.send_due, n), 0.25) for n in current().config.webhooks
    }
    return on_threads(
        {
            **hooks,
            "reports": (schedules.send_due, 60),
            "faces": (_FaceWork().turn, 0.25),
            "members' mail": (mail.send_due, 1),
            "old mail and links": (mail.prune, 3600),
            "old looks": (looks.prune, 3600),
            "scrub": (retention.scrub, 60),
            "retention": (retention.enforce, 3600),
            "statistics": (events.update_statistics, 3600),
            "certificates": (broker_files.refresh, 3600),
        }
    )


class _FaceWork:
    def __init__(self) -> None:
        self._renew_at_s = self._settle_at_s = 0.0

    def turn(self) -> None:
        looks.examine_arrivals()
        for (session_id,) in EnrolmentSession.objects.filter(
            state=EnrolmentSession.State.TAKEN
        ).values_list("pk"):
            enrolment.examine(session_id)
        if time.monotonic() >= self._settle_at_s:
            self._settle_at_s = time.monotonic() + SETTLE_EVERY_S
            self_enrolment.settle()
        for discrepancy in Discrepancy.objects.filter(handover__isnull=False)[:10]:
            adoption.take_in(discrepancy)
        if time.monotonic() >= self._renew_at_s and not faces.renew_templates(limit=10):
            self._renew_at_s = time.monotonic() + TEMPLATES_EVERY_S

"""Storing what a notice says, when its command has died or given up."""

import logging

from facelatch_hub.errors import HubError
from facelatch_hub.models import Role
from facelatch_hub.services import credentials, lockdown, notices, people
from facelatch_hub.services.acting import Actor

log = logging.getLogger(__name__)


def adopt(older_than_s: float = lockdown.ABANDONED_S) -> None:
    lockdown.adopt_notices(older_than_s)
    for path, notice in notices.waiting(older_than_s).items():
        if isinstance(notice, notices.Bar):  # the end of a hold is for now or never
            _store(notice)
        path.unlink(missing_ok=True)


def _store(bar: notices.Bar) -> None:
    actor = Actor(bar.actor, Role.OPERATOR)
    try:
        if bar.lost_card is None:
            people.change(actor, bar.person, {"enabled": False})
        else:
            credentials.report_lost(actor, bar.person, bar.lost_card)
    except HubError:  # its text may hold a name or a card
        log.warning("the notice about %s is dropped: they or their card have gone", bar.person)

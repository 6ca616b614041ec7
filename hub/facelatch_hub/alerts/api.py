"""Alerts in force, who hears of them, mutes, and a test."""

from datetime import datetime, timedelta
from typing import Any

from ninja import Router, Status
from pydantic import BaseModel, Field

from facelatch.door.settings import Settings
from facelatch.messages.alert import Severity
from facelatch_hub.alerts import alert_routing, alerts
from facelatch_hub.alerts.alert_routing import LONGEST_MUTE, Subscription
from facelatch_hub.api.auth import Request
from facelatch_hub.api.parameters import Exact
from facelatch_hub.doors import fleet
from facelatch_hub.models import Mute, Recipient, Role

router = Router(tags=["alerts"])


class AlertOut(BaseModel):
    id: int
    door: str | None
    kind: str
    severity: Severity
    detail: str
    text: str = Field(description="What happened, and what to do")
    raised: datetime


class MuteIn(Settings):
    door: str | None = Field(description="Null is the whole site")
    seconds: float = Field(gt=0, le=LONGEST_MUTE.total_seconds())
    reason: str = ""


class MuteOut(BaseModel):
    door: str | None
    until: datetime
    actor: str
    reason: str

    @classmethod
    def of(cls, mute: Mute) -> "MuteOut":
        return cls.model_validate(vars(mute) | {"door": mute.door and mute.door.name})


@router.get("/alerts", response=list[AlertOut])
def list_alerts(request: Request) -> list[AlertOut]:
    """Those in force."""
    changes = map(alerts.as_change, fleet.open_alerts())
    return [AlertOut.model_validate(dict(each) | {"raised": each.time}) for each in changes]


@router.post("/alerts/test", response=list[str])
def send_test_alert(request: Request, severity: Severity = "critical") -> list[str]:
    """Answers with where it went."""
    return alert_routing.send_test(request.auth, severity)


@router.get("/alerts/recipients", response=list[Subscription])
def list_recipients(request: Request) -> Any:
    """Besides those in `hub.toml`."""
    request.auth.require(Role.ADMINISTRATOR)
    return list(Recipient.objects.order_by("address").values("address", "severities"))


@router.put("/alerts/recipients", response=list[Subscription])
def set_recipient(request: Request, body: Subscription) -> Any:
    """With no severity, the address is removed."""
    alert_routing.subscribe(request.auth, body.address, body.severities)
    return list_recipients(request)


@router.get("/alerts/mutes", response=list[MuteOut])
def list_mutes(request: Request) -> list[MuteOut]:
    return [MuteOut.of(each) for each in alert_routing.mutes()]


@router.post("/alerts/mutes", response={201: MuteOut})
def mute_alerts(request: Request, body: MuteIn) -> Any:
    length = timedelta(seconds=body.seconds)
    return Status(201, MuteOut.of(alert_routing.mute(request.auth, body.door, length, body.reason)))


@router.delete("/alerts/mutes", response={204: None})
def unmute_alerts(request: Request, door: Exact = None) -> Any:
    """Without a door, the mute of the whole site."""
    alert_routing.unmute(request.auth, door)
    return Status(204, None)

"""The daemon's answers to the local socket."""

from collections.abc import Callable
from dataclasses import dataclass

from facelatch.control.bench import BenchState, Simulate
from facelatch.control.gallery_writer import GalleryWriter
from facelatch.control.requests import (
    Coach,
    ControlError,
    Forgive,
    GetStatus,
    HoldDoorOpen,
    ReadCard,
    Reply,
    Request,
    Scan,
    SetLockdown,
    TryMatch,
)
from facelatch.daemon.door_control import DaemonControl
from facelatch.door.lockdown import in_lockdown
from facelatch.gallery.findings import finding_of
from facelatch.gallery.store import Gallery


@dataclass(frozen=True)
class RequestHandler:
    control: DaemonControl
    gallery: Gallery
    gallery_writer: GalleryWriter
    hub_in_touch: Callable[[], bool]
    simulate: Callable[[Simulate], BenchState] | None = None

    def handle(self, request: Request, coach: Coach) -> Reply:
        control = self.control
        match request:
            case GetStatus():
                pass
            case SetLockdown(active=active):
                if not active and in_lockdown(control.home, by="hub") and self.hub_in_touch():
                    raise ControlError("the hub has set this lockdown: lift it there first")
                control.set_lockdown(active, by="door")
            case HoldDoorOpen(resume_hours=True):
                control.resume_hours()
            case HoldDoorOpen(seconds=seconds):
                control.hold_open(seconds)
            case Scan(limit_s=limit_s):
                return Reply(enrolment=control.scan(limit_s, coach))
            case TryMatch():
                verdict = control.camera.run_task(request, coach)
                return Reply(finding=finding_of(verdict, self.gallery)[0])
            case ReadCard(limit_s=limit_s):
                return Reply(card=control.read_card(limit_s))
            case Forgive(person_id=person_id):
                control.controller.forgive(person_id)
            case Simulate():
                if self.simulate is None:
                    raise ControlError("this is a real door, which takes no simulated input")
                return Reply(bench=self.simulate(request))
            case _:
                return self.gallery_writer.handle(request)
        return Reply(status=control.status())

"""Every check, in order. A running door holds camera, pins and broker, so it is asked instead."""

from collections.abc import Iterator
from contextlib import closing, suppress

from facelatch.config import Config
from facelatch.control.recognition import model_in_force, recognition_in_force
from facelatch.doctor.camera import CameraTrial, check_camera
from facelatch.doctor.host import (
    BROKER_FIX,
    CLOCK_FIX,
    check_broker,
    check_clock,
    check_disk,
    check_gpu,
)
from facelatch.doctor.keys import check_keys, check_swap
from facelatch.doctor.result import Result, State
from facelatch.doctor.running import STOP_FIRST, awaits_hub, running_status
from facelatch.doctor.wires import check_osdp, check_pins
from facelatch.door import gpio
from facelatch.door.clock import SystemClock
from facelatch.errors import FacelatchError
from facelatch.gallery.store import Gallery
from facelatch.home import SERVICE_HOME, Home
from facelatch.messages.status import NetworkState, Status, networks_notice
from facelatch.model import Model
from facelatch.recognizer import Recognizer

_NETWORKS_FIX = {
    "unusable": "install Facelatch again",
    "uncalibrated": "train the model again with this version, or use the shipped one",
}
_INSTALL_NETWORKS = "run `facelatch networks install`, or `facelatch-hub networks install` at a hub"


def examine(
    home: Home, config: Config, claim: gpio.Claim = gpio.claim, trial: CameraTrial | None = None
) -> Iterator[Result]:
    recognizer, status, trial = None, running_status(home), trial or CameraTrial()
    try:
        equipped = model_in_force(home, config)
        recognizer = Recognizer(equipped.model)
        yield Result("model", "ok", equipped.model.id)
        yield _check_networks(equipped.state, equipped.cause, status)
        yield from _check_capacity(home, config, equipped.model)
    except FacelatchError as error:
        yield Result("model", "failed", str(error), "check [recognition] model, or install again")
    if home.folder == SERVICE_HOME and (gpu := check_gpu(config.recognition)):
        yield gpu
    if status and not (trial.stand_in and status.camera != "failed"):
        yield from _ask_about_the_camera(status)
    elif config.camera.source is not None:
        yield Result("camera", "skipped", "the door plays captures")
    elif config.bench and not trial.stand_in:
        yield Result("camera", "skipped", "the simulated D435 needs facelatch[camera]")
    else:
        yield from check_camera(config.camera, recognizer, trial)
    if status:
        yield from _ask_the_door(status)
        if home.membership.exists() and status.alarms.keys().isdisjoint({"hub", "standby"}):
            yield _check_hub(home, status)
    else:
        yield from _try_the_devices(home, config, claim)
    if status and status.clock == "untrusted":
        yield Result("clock", "failed", "the running door does not trust it", CLOCK_FIX)
    elif config.bench:
        yield Result("clock", "skipped", "the bench has its own")
    else:
        yield check_clock(SystemClock(config.clock), config)
    yield check_disk(home, config)
    yield check_keys(home, config)
    if home.folder == SERVICE_HOME and (swap := check_swap()):
        yield swap


def _check_networks(state: NetworkState, cause: str, status: Status | None) -> Result:
    if notice := networks_notice(state):
        found = f"{notice} ({cause})" if cause else notice
        return Result("networks", "warning", found, _NETWORKS_FIX.get(state, _INSTALL_NETWORKS))
    if status and status.networks != "ok":
        found = f"they are installed, but the running door says: {status.networks}"
        return Result("networks", "warning", found, "it takes them up between visits: look again")
    return Result("networks", "ok", "SFace and YuNet")


def _check_capacity(home: Home, config: Config, model: Model) -> Iterator[Result]:
    """A line only if there are too many faces. A gallery that cannot be read is told elsewhere."""
    with suppress(FacelatchError), closing(Gallery.read(home)) as gallery:
        chance = recognition_in_force(home, config).stranger_chance
        if notice := model.calibration.capacity_notice(len(gallery.face_revisions()), chance):
            yield Result("capacity", "warning", notice)


def _check_hub(home: Home, status: Status) -> Result:
    if awaits_hub(home):
        state: State = "warning" if status.people else "failed"  # its own people need a review
        fix = "look at `facelatch-hub status`; a join file works once, and only the newest does"
        return Result("hub", state, "it has sent this board no policy yet", fix)
    return Result("hub", "ok", f"the door has its policy; people here: {status.people}")


def _try_the_devices(home: Home, config: Config, claim: gpio.Claim) -> Iterator[Result]:
    yield check_pins(config, claim)
    if config.osdp:
        yield check_osdp(config.osdp, home)
    if config.mqtt:
        yield check_broker(config.mqtt, config.door.id)
    else:
        yield Result("broker", "skipped", "none is configured")


def _ask_about_the_camera(status: Status) -> Iterator[Result]:
    if status.camera == "failed":
        found = status.alarms.get("camera", "it has failed")
        yield Result("camera", "failed", found, "check its cable; the door keeps trying")
    elif notice := status.notices.get("camera"):
        fault, _, fix = notice.partition(": ")
        yield Result("camera", "warning", fault, fix)
    else:
        yield Result("camera", "ok", f"{status.camera}, says the running door")
    yield Result("depth", "skipped", "the door has the camera", f"to measure it, {STOP_FIRST}")


def _ask_the_door(status: Status) -> Iterator[Result]:
    alarms = {name: what for name, what in status.alarms.items() if name not in ("camera", "clock")}
    if (status.lock, status.contact) == ("none", "none"):
        yield Result("pins", "skipped", "the running door has no lock or door contact")
    else:
        yield Result("pins", "ok", f"lock: {status.lock}, door contact: {status.contact}")
    if status.broker == "away":
        yield Result("broker", "failed", alarms.pop("broker", "it is away"), BROKER_FIX)
    elif status.broker == "none":
        yield Result("broker", "skipped", "none is configured")
    else:
        yield Result("broker", "ok", f"connected, with {status.backlog} events to send")
    for name, meaning in alarms.items():
        yield Result(name, "failed", meaning, "`facelatch events` shows when it began")

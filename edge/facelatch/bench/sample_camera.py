"""The bench's camera for `doctor`: the real driver on a simulated D435, and a sample before it."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import cast, get_args

from facelatch.bench.d435 import Fault, LockStepCamera, SimulatedD435
from facelatch.bench.still import Still
from facelatch.capture.camera import LiveSettings
from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES
from facelatch.errors import FacelatchError

_SWAY_PX_S = (12, 4)


def sample_camera(
    settings: LiveSettings, faults: Sequence[str]
) -> Callable[[], LockStepCamera] | None:
    """What opens it. None where the camera's SDK is not installed."""
    if unknown := [fault for fault in faults if fault not in get_args(Fault)]:
        names = ", ".join(get_args(Fault))
        raise FacelatchError(f"there is no fault {unknown[0]}: the faults are {names}")

    def open_() -> LockStepCamera:
        scene = Still(next(read_capture(SAMPLES / "visits" / "member-1")))
        scene.speed_px_s = _SWAY_PX_S
        device = SimulatedD435(scene, scene.frame.lens, faults=cast(list[Fault], faults))
        return LockStepCamera(LiveSettings(picture=settings.picture), device)

    return open_ if find_spec("pyrealsense2") else None

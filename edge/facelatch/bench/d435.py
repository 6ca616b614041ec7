"""A simulated D435's firmware: a driver sets options, and later exposures of a scene answer.

    device = SimulatedD435(scene, lens, faults={"inverted-metadata"})
    with LockStepCamera(LiveSettings(), device) as camera:
        frame = camera.read()

Its faults are those that owners of real ones report. Time is its own, and passes as it exposes.
"""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from facelatch.arrays import Array
from facelatch.bench.software_device import Ranges, SoftwareDevice
from facelatch.capture.camera import LiveSettings
from facelatch.capture.frame import Frame, Lens
from facelatch.capture.framesets import sdk
from facelatch.capture.realsense import RealSenseCamera

Fault = Literal[
    "inverted-metadata",
    "no-metadata",
    "stalled-exposure",  # its automatic exposure stops while it alternates
    "early-alternation",  # does not take if it is set before the first exposure
    "lapsing-alternation",  # stops now and then, on or off, and still reads as set
    "no-alternation",
    "irregular-alternation",
    "dropped-frames",
]

_SWITCH = (0, 1, 1, 0)
STEREO_OPTIONS: Ranges = {
    "enable_auto_exposure": (0, 1, 1, 1),
    "exposure": (1, 165_000, 1, 8500),
    "gain": (16, 248, 1, 16),
    "emitter_enabled": (0, 2, 1, 1),
    "emitter_on_off": _SWITCH,
    "laser_power": (0, 360, 30, 150),
    "depth_units": (1e-6, 0.01, 1e-6, 0.001),
    "visual_preset": (0, 5, 1, 0),
}
RGB_OPTIONS: Ranges = {
    "enable_auto_exposure": (0, 1, 1, 1),
    "auto_exposure_priority": (0, 1, 1, 1),
    "exposure": (1, 10_000, 1, 156),  # in tenths of a millisecond
}
_LAPSE_CHANCE, _REPEAT_CHANCE, _DROP_CHANCE = 0.02, 0.25, 0.15
_AUTOMATIC_MEAN = 96


@dataclass(frozen=True)
class Setting:
    """What one exposure is taken with."""

    exposure_us: float
    gain: float
    laser_mw: float
    projector: bool
    unit_mm: float
    color: bool
    color_exposure_us: float


class Images(Protocol):
    @property
    def depth(self) -> Array: ...
    @property
    def infrared(self) -> Array: ...
    @property
    def color(self) -> Array | None: ...


Scene = Callable[[Setting, float], Images]
"""From a setting and the time in seconds."""


class SimulatedD435:
    """An option shows in the exposure after the next `delay`. `history` has the latest settings.
    `device` are keys of `SoftwareDevice`."""

    def __init__(
        self,
        scene: Scene,
        lens: Lens,
        *,
        faults: Collection[Fault] = (),
        delay: int = 2,
        seed: int = 0,
        **device: Any,
    ) -> None:
        usual: dict[str, Any] = {"stereo": STEREO_OPTIONS, "rgb": RGB_OPTIONS, "rates": (30, 60)}
        self.device = SoftwareDevice(lens, **usual | device)
        self.scene, self.faults = scene, set(faults)
        self.number, self.time_s = 0, 0.0
        self.history: deque[Setting] = deque(maxlen=1000)
        self._random = np.random.default_rng(seed)
        self._asked: deque[dict[str, float]] = deque(maxlen=delay + 1)
        self._streams: dict[str, int] = {}
        self._was_asked = self._alternating = False
        self._dots = True
        self._stuck: bool | None = None
        self._automatic_us = {"": 8500.0, "rgb ": 15_600.0}

    def expose(self) -> None:
        streams = self.device.streams()
        if "depth" not in streams:
            return
        first, self._streams = streams != self._streams, streams
        if first:
            self._asked.clear()
        self._asked.append(self._options())
        options, period_us = self._asked[0], 1e6 / streams["depth"]
        self.number, self.time_s = self.number + 1, self.time_s + period_us / 1e6
        automatic = options["enable_auto_exposure"]
        exposure_us = self._automatic_us[""] if automatic else options["exposure"]
        color_us = 100 * options["rgb exposure"]
        if options["rgb enable_auto_exposure"]:
            color_us = self._automatic_us["rgb "]
        setting = Setting(
            exposure_us=min(exposure_us, period_us),
            gain=max(16, 16 * exposure_us / period_us) if automatic else options["gain"],
            laser_mw=options["laser_power"],
            projector=self._projector(options, first),
            unit_mm=round(1000 * options["depth_units"], 6),
            color="color" in streams,
            color_exposure_us=min(color_us, period_us),
        )
        self.history.append(setting)
        if self._happens("dropped-frames", _DROP_CHANCE):
            return
        images = self.scene(setting, self.time_s)
        if not ("stalled-exposure" in self.faults and self._alternating):
            self._meter("", images.infrared, 15 * period_us)
        self._meter("rgb ", images.color, period_us)
        said = setting.projector != ("inverted-metadata" in self.faults)
        self.device.send(
            {"depth": images.depth, "infrared": images.infrared, "color": images.color},
            self.number,
            self.time_s,
            setting.unit_mm,
            None if "no-metadata" in self.faults else said,
        )

    def _options(self) -> dict[str, float]:
        """One that this device was built without stays at its default."""
        values = {}
        for prefix, sensor, ranges in (
            ("", self.device.stereo, STEREO_OPTIONS),
            ("rgb ", self.device.rgb, RGB_OPTIONS),
        ):
            for name, (*_, default) in ranges.items():
                option = getattr(sdk().option, name)
                has = sensor.supports(option)
                values[prefix + name] = sensor.get_option(option) if has else default
        return values

    def _projector(self, options: dict[str, float], first: bool) -> bool:
        asked = bool(options["emitter_on_off"] and options["emitter_enabled"])
        if first or asked != self._was_asked:
            early = first and "early-alternation" in self.faults
            self._alternating = asked and not early and "no-alternation" not in self.faults
            self._was_asked, self._stuck = asked, None
        if self._alternating and self._happens("lapsing-alternation", _LAPSE_CHANCE):
            self._alternating, self._stuck = False, self._dots
        if not self._alternating:
            return bool(options["emitter_enabled"]) if self._stuck is None else self._stuck
        if not self._happens("irregular-alternation", _REPEAT_CHANCE):
            self._dots = not self._dots
        return self._dots

    def _meter(self, sensor: str, image: Array | None, most_us: float) -> None:
        """The camera's own automatic exposure holds the mean of the whole view."""
        if image is not None and self._asked[0][f"{sensor}enable_auto_exposure"]:
            ratio = (_AUTOMATIC_MEAN / max(1, image[::16, ::16].mean())) ** 0.3
            self._automatic_us[sensor] = min(max(self._automatic_us[sensor] * ratio, 20), most_us)

    def _happens(self, fault: Fault, chance: float) -> bool:
        return fault in self.faults and self._random.random() < chance


class LockStepCamera(RealSenseCamera):
    """The real driver. The device exposes whenever the driver waits, so that what happens does not
    depend on how busy the machine is."""

    def __init__(
        self, settings: LiveSettings, device: SimulatedD435, *, record_to: Path | None = None
    ) -> None:
        self.device = device
        super().__init__(settings, device.device.context, record_to=record_to)

    def read(self, timeout_s: float = 60) -> Frame:
        return super().read(timeout_s)

    def _drain(self, wait_s: float) -> list[Any]:
        self.device.expose()
        return super()._drain(0)

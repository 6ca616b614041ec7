"""A RealSense made of the SDK's software device, so that the real driver runs without one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Lens
from facelatch.capture.framesets import new_context, sdk

Ranges = Mapping[str, tuple[float, float, float, float]]
"""For each option, by the SDK's name: least, most, step and default."""


class SoftwareDevice:
    """It only passes on the images that it is given. The colour imager lies `color_mm` to the left
    of the left imager."""

    def __init__(
        self,
        lens: Lens,
        *,
        stereo: Ranges,
        rgb: Ranges,
        rates: Sequence[int],
        model: str = "D435",
        serial: str = "1234",
        usb: str = "3.2",
        color_lens: Lens | None = None,
        color_mm: float = 0,
        context: Any = None,
    ) -> None:
        rs = sdk()
        self._device = device = rs.software_device()
        device.register_info(rs.camera_info.name, f"Intel RealSense {model}")
        device.register_info(rs.camera_info.serial_number, serial)
        device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.stereo, self.rgb = device.add_sensor("Stereo Module"), device.add_sensor("RGB Camera")
        self._profiles: dict[tuple[str, int], Any] = {}
        for fps in rates:
            depth = self._add_stream(self.stereo, "depth", lens, fps)
            for other, aside_mm in (
                (self._add_stream(self.stereo, "infrared", lens, fps), 0),
                (self._add_stream(self.rgb, "color", color_lens or lens, fps), color_mm),
            ):
                place = rs.extrinsics()
                place.rotation = np.eye(3).ravel().tolist()
                place.translation = [aside_mm / 1000, 0, 0]
                depth.register_extrinsics_to(other, place)
        if "depth_units" not in stereo:
            self.stereo.add_read_only_option(rs.option.depth_units, 0.001)
        for sensor, ranges in ((self.stereo, stereo), (self.rgb, rgb)):
            for name, values in ranges.items():
                span = rs.option_range()
                span.min, span.max, span.step, span.default = values
                sensor.add_option(getattr(rs.option, name), span)
        device.create_matcher(rs.matchers.default)

        # The context lists the device only while someone holds the news of its arrival.
        self.context = context or new_context()
        news: list[Any] = []
        self._news = news
        self.context.set_devices_changed_callback(lambda e: news.append(e.get_new_devices()))
        device.add_to(self.context)

    def _add_stream(self, sensor: Any, kind: str, lens: Lens, fps: int) -> Any:
        rs = sdk()
        optics = rs.intrinsics()
        optics.width, optics.height = lens.width, lens.height
        optics.fx, optics.fy, optics.ppx, optics.ppy = lens.fx, lens.fy, lens.cx, lens.cy
        stream = rs.video_stream()
        stream.type, stream.index = getattr(rs.stream, kind), int(kind == "infrared")
        stream.uid, stream.intrinsics = int(stream.type), optics
        stream.width, stream.height, stream.fps = lens.width, lens.height, fps
        stream.fmt, stream.bpp = {
            "depth": (rs.format.z16, 2),
            "infrared": (rs.format.y8, 1),
            "color": (rs.format.rgb8, 3),
        }[kind]
        profile = sensor.add_video_stream(stream, not self._profiles.keys() & {(kind, 30)})
        self._profiles[kind, fps] = profile.as_video_stream_profile()
        return self._profiles[kind, fps]

    def streams(self) -> dict[str, int]:
        """The rate of each one that a program has started."""
        active = [*self.stereo.get_active_streams(), *self.rgb.get_active_streams()]
        return {profile.stream_type().name: profile.fps() for profile in active}

    def send(
        self,
        images: Mapping[str, Array | None],
        number: int,
        time_s: float,
        unit_mm: float,
        said_dotted: bool | None,
    ) -> None:
        """One exposure, by the streams' names. Those that nobody has started are left out."""
        rs = sdk()
        if said_dotted is not None:
            self.stereo.set_metadata(rs.frame_metadata_value.frame_emitter_mode, int(said_dotted))
        for kind, fps in self.streams().items():
            if (pixels := images.get(kind)) is None:
                continue
            image = rs.software_video_frame()
            image.bpp = pixels[0, 0].nbytes
            image.stride, image.pixels = pixels[0].nbytes, np.ascontiguousarray(pixels)
            image.profile, image.depth_units = self._profiles[kind, fps], unit_mm / 1000
            image.frame_number, image.timestamp = number, 1000 * time_s
            image.domain = rs.timestamp_domain.hardware_clock
            (self.rgb if kind == "color" else self.stereo).on_video_frame(image)

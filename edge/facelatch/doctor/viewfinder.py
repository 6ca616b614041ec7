"""A frame as the terminal shows it: depth and picture side by side, two pixels to a character."""

from typing import Any

import cv2
import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text

from facelatch.capture.camera import mark_mm
from facelatch.capture.frame import Frame
from facelatch.control.aiming import advice
from facelatch.face.sighting import Sighting

NEAR_MM, FAR_MM = 250, 1500
NOSE = (255, 0, 255)


def draw(frame: Frame, sighting: Sighting | None, columns: int, rows: int) -> Text:
    panels = [_depth_colours(frame)]
    if frame.picture:
        grey = cv2.normalize(frame.picture.pixels, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        panels.append(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
    height, width = frame.depth.shape
    scale = min(columns // len(panels) / width, 2 * max(1, rows - 2) / height)
    size = (max(1, int(width * scale)), 2 * max(1, int(height * scale / 2)))
    small = [cv2.resize(panel, size, interpolation=cv2.INTER_AREA) for panel in panels]
    if sighting:
        x, y = (int(px * scale) for px in sighting.nose_px)
        cv2.drawMarker(small[0], (x, y), NOSE, cv2.MARKER_CROSS, markerSize=3)
    image = np.hstack(small).tolist()

    view = Text(no_wrap=True)
    for upper_row, lower_row in zip(image[::2], image[1::2], strict=True):
        for upper, lower in zip(upper_row, lower_row, strict=True):
            view.append("▀", Style(color=Color.from_rgb(*upper), bgcolor=Color.from_rgb(*lower)))
        view.append("\n")
    view.append(f"{advice(sighting, mark_mm(frame.nearest_mm))}\n", "bold")
    view.append("Red is near, black has no depth. Nothing is saved. Ctrl-C ends.")
    return view


def _depth_colours(frame: Frame) -> Any:
    nearness = np.interp(frame.depth * frame.unit_mm, (NEAR_MM, FAR_MM), (255, 20))
    colours = cv2.applyColorMap(nearness.astype(np.uint8), cv2.COLORMAP_TURBO)
    colours[frame.depth == 0] = 0
    return cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)

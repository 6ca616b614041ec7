"""Our own automatic exposure: for the nearest face, or the floor mark while nobody is there."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.camera import MARK_MM
from facelatch.capture.exposure import Exposure, Inspected
from facelatch.capture.head import Head
from facelatch.capture.options import Options
from facelatch.capture.pairing import DOTLESS, Pair
from facelatch.capture.shutter import Shutter

# Brightness, of 255. Each level is a median.
FACE_LEVEL = 110
DIMMEST_FACE = 60  # a highlight may push the face down this far, and no further
HIGHLIGHT, BURNT = 225, 250
MARK_LEVEL = 60  # what is seen there is the background, and a face is nearer to the lamp
BLACK = 6
TOLERANCE = 1.2
STRIDE = 8  # the step in light when nothing says how far to go
LEAST_LASER_MW, LASER_MW, MOST_LASER_MW = 30, 240, 360

_MARK_BOX_MM = (200, 500)
_BLIND_MM2 = 2500  # at the mark: a face at twice that distance
_SEARCH_EVERY = 1800  # exposures


@dataclass(frozen=True)
class Brightness:
    """Of a face."""

    shadow: float
    level: float
    highlight: float
    burnt: float  # the share of it

    @classmethod
    def of(cls, pixels: Array) -> "Brightness":
        below = np.cumsum(np.bincount(pixels.ravel(), minlength=256)) / max(1, pixels.size)
        shadow, level, highlight = np.searchsorted(below, (0.1, 0.5, 0.92)).clip(1, 255)
        return cls(shadow, level, highlight, float(1 - below[BURNT - 1]))

    @property
    def usable(self) -> bool:
        return self.level >= 0.8 * DIMMEST_FACE and self.burnt <= 0.08

    @property
    def correction(self) -> float:
        """The ratio by which to change the light. What is burnt out gives only a guess."""
        if self.shadow >= BURNT:
            return 1 / STRIDE
        if self.level >= BURNT:
            return min(0.35, DIMMEST_FACE / self.shadow)
        headroom = HIGHLIGHT / self.highlight if self.highlight < BURNT else 0.9 - self.burnt
        ratio = max(min(FACE_LEVEL / self.level, headroom), DIMMEST_FACE / self.level)
        return min(ratio, 2 * STRIDE)


def _off(ratio: float) -> bool:
    return not 1 / TOLERANCE <= ratio <= TOLERANCE


class StereoMeter:
    """Depth and picture share one exposure time. So the time is set for the picture, and the
    laser's power for the dots."""

    def __init__(self, options: Options, fps: int) -> None:
        self.shutter = Shutter(options, fps, tick_us=1, use_gain=True)
        self.shutter.take_over()
        self.laser_mw = options.set("laser_power", LASER_MW)
        self._options = options
        self._search = _Search(self.shutter)
        self._fresh: list[Inspected] = []  # the last two that had the present settings
        self._dotless = 0

    def see(self, new: Inspected) -> None:
        if new.exposure.infrared is None or not self.shutter.works:
            return
        self._dotless = 0 if new.dotted or not new.head else self._dotless + 1
        face = Brightness.of(new.exposure.infrared[new.head.face]) if new.head else None
        level = face.level if face and face.level < BURNT and not new.dotted else None
        if self.shutter.shows_in(new.exposure.number, level):
            self._fresh = [*self._fresh[-1:], new]
        else:
            self._fresh = []

    def steer(self) -> None:
        """After the newest exposure has been seen."""
        if not self._fresh:
            return
        newest = self._fresh[-1]
        if newest.head:
            self._search.forget()
            if self._dotless > DOTLESS:  # the sun outshines them
                self._set_laser(MOST_LASER_MW, newest.exposure.number)
            self._expose_for(newest.head, newest.exposure.number)
        elif len(self._fresh) == 2:  # or the one with dots, and so with depth, may be yet to come
            self._set_laser(LASER_MW, newest.exposure.number)
            self._search.step([each.exposure for each in self._fresh])
        if not self.shutter.shows_in(newest.exposure.number):
            self._fresh = []

    def will_mend(self, pair: Pair) -> bool:
        """Whether its face is too dark or too bright to use, and need not stay so."""
        head, pixels = pair.depth.head, pair.picture.exposure.infrared
        if head is None or pixels is None:
            return self._search.dazzled
        face = Brightness.of(pixels[head.face])
        return not face.usable and _off(face.correction) and self.shutter.can(face.correction)

    def _expose_for(self, head: Head, number: int) -> None:
        faces = {
            each.dotted: Brightness.of(each.exposure.infrared[head.face])
            for each in self._fresh
            if each.exposure.infrared is not None
        }
        plain, dotted = faces.get(False), faces.get(True)
        face = plain or faces[True]
        if len(self._fresh) < 2 and face.usable:  # there is time to see the dots too
            return
        if plain is None and self._fresh[0].exposure.color is None and face.level < BURNT:
            return  # the next exposure without dots will say it better
        ratio = face.correction if _off(face.correction) else 1.0
        ratio = min(ratio, self.shutter.most_us / self.shutter.light_us)
        if dotted and face.burnt < 0.2:
            ratio = self._power_the_dots(dotted, face, ratio, number)
        elif plain and plain.level <= BLACK and len(self._fresh) < 2:
            return  # there may be no lamp, and then only the dots say how far to go
        if abs(ratio - 1) > 0.05 and self.shutter.can(ratio):
            level = face.level if plain and face.level < BURNT else None
            self.shutter.set(self.shutter.light_us * ratio, number, level)

    def _power_the_dots(
        self, dotted: Brightness, plain: Brightness, ratio: float, number: int
    ) -> float:
        """Depth is best when the dots burn out a tenth to a quarter of the face. Returns the change
        of light that leaves the face its depth, which with no lamp is less than it asks."""
        burnt = dotted.burnt - (0 if plain is dotted else plain.burnt)
        wanted = 0.6 if burnt > 0.28 else 1.0 if burnt > 0.1 else 1.5 * BURNT / dotted.highlight
        allowed = 0.6 if burnt > 0.4 else 1.0 if burnt > 0.25 else 1.5 * wanted
        if self.laser_mw is None:
            return min(ratio, allowed)
        ratio = min(ratio, allowed * self.laser_mw / LEAST_LASER_MW)
        self._set_laser(self.laser_mw * wanted / ratio, number)
        return ratio

    def _set_laser(self, laser_mw: float, number: int) -> None:
        if span := self._options.span("laser_power"):
            laser_mw = span.nearest(max(LEAST_LASER_MW, laser_mw))
            if laser_mw != self.laser_mw and self._options.set("laser_power", laser_mw):
                self.laser_mw = laser_mw
                self.shutter.wait(number)


class _Search:
    """Exposure while no head is in sight. A face that is burnt out or black has no depth to be
    found by, so when a part of the view goes blind in either way, that way is searched once."""

    def __init__(self, shutter: Shutter) -> None:
        self._shutter = shutter
        self._ways: list[float] = []  # the ratios yet to be searched by
        self._rest_us = shutter.light_us
        self._most_us = shutter.longest_us / 2  # or a face by the lamp would come burnt out
        self._known: dict[float, Array] | None = {}  # None: as the next exposure has it
        self._searched_at = 0

    @property
    def dazzled(self) -> bool:
        return bool(self._ways) and self._ways[0] < 1

    def forget(self) -> None:
        self._ways, self._known = [], {}

    def step(self, exposures: list[Exposure]) -> None:
        shutter, number, lens = self._shutter, exposures[-1].number, exposures[-1].lens
        mark = Head(lens.cx, lens.cy, MARK_MM, lens.fx / MARK_MM)
        step = round(10 * mark.px_per_mm) or 1
        pixels = np.min(
            [each.infrared[::step, ::step] for each in exposures if each.infrared is not None], 0
        )
        unseen = ~np.any([each.depth[::step, ::step] for each in exposures], axis=0)
        blind = {1 / STRIDE: unseen & (pixels >= BURNT), STRIDE: unseen & (pixels <= BLACK)}

        def worth(way: float, where: Array) -> bool:
            room = shutter.can(way) and (way < 1 or shutter.light_us < 0.95 * self._most_us)
            return room and where.sum() * (step / mark.px_per_mm) ** 2 >= _BLIND_MM2

        if self._ways:
            if worth(self._ways[0], blind[self._ways[0]]):
                self._set(shutter.light_us * self._ways[0], number)
            else:
                del self._ways[0]
                self._set(self._rest_us * (self._ways[0] if self._ways else 1), number)
            return
        if self._known is None:
            self._known, self._searched_at = blind, number
        elif number - self._searched_at > _SEARCH_EVERY:
            self._known = {}
        known = self._known
        self._ways = [w for w in blind if worth(w, blind[w] & ~known.get(w, np.False_))]
        if self._ways:
            self._rest_us, self._known = shutter.light_us, None
            self._set(shutter.light_us * self._ways[0], number)
            return
        coarse = Head(mark.column / step, mark.row / step, MARK_MM, mark.px_per_mm / step)
        level = Brightness.of(pixels[coarse.box(*_MARK_BOX_MM)]).level
        ratio = 1 / STRIDE if level >= BURNT else min(MARK_LEVEL / level, STRIDE)
        if _off(ratio**0.5) or shutter.light_us > self._most_us:
            self._set(shutter.light_us * ratio, number)

    def _set(self, light_us: float, number: int) -> None:
        shutter = self._shutter
        light_us = min(max(light_us, shutter.least_us), self._most_us)
        if abs(light_us / shutter.light_us - 1) > 0.05:
            shutter.set(light_us, number)


class ColorMeter:
    """The colour imager has its own shutter. The camera's automatic exposure runs it, until that
    leaves a face too dark or burnt out."""

    def __init__(self, options: Options, fps: int) -> None:
        self.shutter = Shutter(options, fps, tick_us=100, use_gain=False)
        self._mending = False
        self._options = options
        self._ours = self._beaten = False
        options.set("auto_exposure_priority", 0)  # or it slows down in poor light
        options.set("enable_auto_exposure", 1)

    def will_mend(self, _pair: Pair) -> bool:
        return self._mending

    def steer(self, newest: Inspected) -> None:
        exposure, shutter = newest.exposure, self.shutter
        if not (newest.head and exposure.color and shutter.works):
            if self._ours:
                self._options.set("enable_auto_exposure", 1)
            self._ours = self._mending = self._beaten = False
            return
        box = newest.head.face
        pixels = exposure.color()[box]
        pixels = pixels[(exposure.depth[box] > 0) & (pixels > 0)]  # the rest is out of its view
        if not pixels.size:
            self._mending = False
            return
        face = Brightness.of(pixels)
        level = face.level**2 if face.level < BURNT else None  # it has a gamma of about 2
        if not shutter.shows_in(exposure.number, level):
            return
        if not self._ours:
            self._ours = self._mending = not (face.usable or self._beaten)
            if self._ours:
                shutter.take_over()
                shutter.wait(exposure.number)
            return
        moves = _off(face.correction) and shutter.can(face.correction)
        self._mending = moves and not face.usable
        if moves:
            ratio = min(max(face.correction**2, 1 / STRIDE), STRIDE)
            shutter.set(shutter.light_us * ratio, exposure.number, level)
        elif face.correction > 1 and not face.usable:  # the camera's own can add gain
            self._options.set("enable_auto_exposure", 1)
            self._ours, self._beaten = False, True

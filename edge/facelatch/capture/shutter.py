"""How much light an imager takes in: exposure time first, and then gain, which adds noise."""

import math

from facelatch.capture.options import Options

OPEN_SHARE = 0.9  # of a frame's period; any longer and the camera slows down
DELAY, LONGEST_DELAY = 2, 5  # exposures that are on their way when a setting is made
_SHORTEST_US = 10
_CLEAR_CHANGE = 1.4


class Shutter:
    """`light_us` is the exposure time that would give the same brightness at the least gain."""

    def __init__(self, options: Options, fps: int, *, tick_us: float, use_gain: bool) -> None:
        self._options, self._tick_us = options, tick_us
        time, self._gain = options.span("exposure"), options.span("gain") if use_gain else None
        self.works = time is not None
        self.least_us = max(_SHORTEST_US, time.least * tick_us if time else 0)
        self.longest_us = min(OPEN_SHARE * 1e6 / fps, time.most * tick_us if time else math.inf)
        self.most_us = self.longest_us
        if self._gain and self._gain.least > 0:
            self.most_us *= self._gain.most / self._gain.least
        self.light_us = self.longest_us / 4
        self._set_at, self._delay = 0, DELAY
        self._expected: tuple[float, float] | None = None
        self._gain_set: float | None = None

    @property
    def gain(self) -> float:
        return max(1, self.light_us / self.longest_us)

    def take_over(self) -> None:
        """The camera's own automatic exposure meters the whole view, and may stop unannounced."""
        if self.works:
            self._options.set("enable_auto_exposure", 0)
            self._gain_set = None
            self.set(self.light_us, 0)

    def set(self, light_us: float, number: int, level: float | None = None) -> None:
        """`number` is the newest exposure, and `level` a brightness in it that should follow."""
        light_us = min(max(light_us, self.least_us), self.most_us)
        ticks = self._options.set("exposure", min(light_us, self.longest_us) / self._tick_us)
        if ticks is None:
            return
        gain = max(1, light_us / self.longest_us)
        if self._gain and gain != self._gain_set:
            took = self._options.set("gain", self._gain.least * gain)
            self._gain_set = None if took is None else gain
        ratio, self.light_us = ticks * self._tick_us * gain / self.light_us, ticks * self._tick_us
        self.light_us *= gain
        clear = level and not 1 / _CLEAR_CHANGE < ratio < _CLEAR_CHANGE
        self._set_at, self._expected = number, (level, ratio) if level and clear else None

    def wait(self, number: int) -> None:
        """Something else was set, which takes as long."""
        self._set_at = number

    def shows_in(self, number: int, level: float | None = None) -> bool:
        """Whether that exposure had the last setting. To correct one that had not would overshoot,
        and cameras differ in their delay, so its brightness is asked too."""
        age = number - self._set_at
        if DELAY < age <= LONGEST_DELAY and level and self._expected:
            before, ratio = self._expected
            shows = math.log(level / before) / math.log(ratio) > 0.3
            self._delay = min(self._delay, age - 1) if shows else max(self._delay, age)
        return age > self._delay

    def can(self, ratio: float) -> bool:
        """Whether there is room to move that way."""
        if ratio > 1:
            return self.works and self.light_us < 0.95 * self.most_us
        return self.works and self.light_us > 1.05 * self.least_us

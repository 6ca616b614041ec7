"""A RealSense sensor's options, by the SDK's names. A camera may lack any of them."""

from contextlib import suppress
from typing import Any, NamedTuple

from facelatch.capture.framesets import sdk


class Span(NamedTuple):
    least: float
    most: float
    step: float

    def nearest(self, value: float) -> float:
        if self.step > 0:
            value = self.least + round((value - self.least) / self.step) * self.step
        return min(max(value, self.least), self.most)


class Options:
    """Nothing here fails. A busy camera refuses a request now and then, and may agree to one that
    it ignores, so whoever sets an option looks at the pixels to see whether it took."""

    def __init__(self, sensor: Any) -> None:
        self._sensor = sensor
        self._spans: dict[str, Span | None] = {}

    def span(self, name: str) -> Span | None:
        """None if it cannot be set."""
        if name not in self._spans:
            with suppress(RuntimeError):
                sensor, option, span = self._sensor, getattr(sdk().option, name), None
                if sensor and sensor.supports(option) and not sensor.is_option_read_only(option):
                    given = sensor.get_option_range(option)
                    span = Span(given.min, given.max, given.step)
                self._spans[name] = span
        return self._spans.get(name)

    def get(self, name: str) -> float | None:
        with suppress(RuntimeError):
            if self.span(name):
                return float(self._sensor.get_option(getattr(sdk().option, name)))
        return None

    def set(self, name: str, value: float) -> float | None:
        """Returns the nearest value that the camera has, or None if it refused."""
        with suppress(RuntimeError):
            if span := self.span(name):
                self._sensor.set_option(getattr(sdk().option, name), span.nearest(value))
                return span.nearest(value)
        return None

"""GPIO lines through gpiod. Levels here are electrical: True is high.

`claim` is the one call that touches hardware. Lock, inputs and signals take it as an argument,
so that a fake can stand in for it.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from facelatch.errors import FacelatchError

Level = Literal["high", "low"]
Bias = Literal["pull-up", "pull-down", "disabled"]
ChipLabel = Annotated[str, Field(min_length=1, max_length=32)]
LineNumber = Annotated[int, Field(ge=0, le=1023, strict=True)]

Claim = Callable[[str, Mapping[int, Any]], Any]
"""From a chip's label and each line's `gpiod.LineSettings` to a `gpiod.LineRequest`."""

QUEUED_EDGES = 1024  # the most that the kernel keeps; its default would not hold one long card


@dataclass(frozen=True)
class Edge:
    line: int
    at_s: float  # as `time.monotonic` counts
    after_loss: bool  # the kernel's queue overflowed, and dropped those just before


class GpioError(FacelatchError):
    """A GPIO line cannot be claimed, read or driven."""


def chips() -> dict[str, Path]:
    """Each GPIO chip's device, by label: their numbers change from one kernel to the next."""
    found = {}
    for path in sorted(Path("/dev").glob("gpiochip*")):
        with _explained(str(path)), _gpiod().Chip(str(path)) as chip:
            found[chip.get_info().label] = path
    return found


def claim(chip: str, lines: Mapping[int, Any]) -> Any:
    found = chips()
    if chip not in found:
        raise GpioError(f"no GPIO chip is labelled {chip!r} (found: {', '.join(found) or 'none'})")
    return _gpiod().request_lines(
        str(found[chip]), dict(lines), consumer="facelatch", event_buffer_size=QUEUED_EDGES
    )


class Lines:
    """Lines that are ours until `close`. An output has its level from the moment it is claimed."""

    def __init__(
        self,
        chip: str,
        claim: Claim,
        *,
        outputs: Mapping[int, bool] = {},
        inputs: Mapping[int, Bias] = {},
        pulses: Mapping[int, Level] = {},  # inputs that rest at the other level; see `edges`
    ) -> None:
        settings, kinds = _gpiod().LineSettings, _gpiod().line
        self._values = {True: kinds.Value.ACTIVE, False: kinds.Value.INACTIVE}
        self._name = f"GPIO {', '.join(map(str, [*outputs, *inputs, *pulses]))} of {chip}"
        config = {
            line: settings(direction=kinds.Direction.OUTPUT, output_value=self._values[high])
            for line, high in outputs.items()
        }
        for line, bias in inputs.items():
            pull = kinds.Bias[bias.upper().replace("-", "_")]
            config[line] = settings(direction=kinds.Direction.INPUT, bias=pull)
        for line, level in pulses.items():
            config[line] = settings(
                direction=kinds.Direction.INPUT,
                bias=kinds.Bias.PULL_UP if level == "low" else kinds.Bias.PULL_DOWN,
                edge_detection=kinds.Edge.FALLING if level == "low" else kinds.Edge.RISING,
            )
        self._seqno = 0
        with _explained(self._name):
            self._request = claim(chip, config)

    def edges(self) -> list[Edge]:
        """The start of each pulse since the last call. It never waits, however noisy the line."""
        edges: list[Edge] = []
        with _explained(self._name):
            while len(edges) < QUEUED_EDGES and self._request.wait_edge_events(0):
                for event in self._request.read_edge_events():
                    lost, self._seqno = event.global_seqno != self._seqno + 1, event.global_seqno
                    edges.append(Edge(event.line_offset, event.timestamp_ns / 1e9, lost))
        return edges

    def is_high(self, line: int) -> bool:
        with _explained(self._name):
            return bool(self._request.get_value(line) == self._values[True])

    def drive(self, line: int, high: bool) -> None:
        with _explained(self._name):
            self._request.set_value(line, self._values[high])

    def close(self) -> None:
        with suppress(OSError):
            self._request.release()


def refuse_shared_lines(lines: list[int]) -> None:
    """For a config section's validator."""
    if not lines:
        raise ValueError("names no line: add one, or remove the section")
    if len(set(lines)) < len(lines):
        raise ValueError("names the same line twice")


def _gpiod() -> Any:
    try:
        import gpiod
    except ImportError as error:
        raise GpioError("GPIO needs Linux and gpiod: install facelatch[pins]") from error
    return gpiod


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise GpioError(
            f"{what}: permission denied: install the udev rules, or use sudo"
        ) from error
    except (OSError, ValueError) as error:
        raise GpioError(f"{what}: {error}: is the line number right, and is it free?") from error

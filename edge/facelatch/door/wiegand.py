"""Cards and keys from Wiegand readers: a pulse on D0 is a 0, and a pulse on D1 a 1.

The kernel stamps and queues each edge, so a late turn of the door loop loses none. The wire has no
framing and hardly any check, so a frame counts only if its pulses are evenly spaced.
"""

import statistics
import time
from collections.abc import Callable
from itertools import pairwise

from pydantic import model_validator

from facelatch.door import gpio
from facelatch.door.cards import ByteOrder, CardError, Formats, decode
from facelatch.door.readers import (
    CANCEL,
    ENTER,
    CardRead,
    Direction,
    KeyPress,
    Read,
    ReaderSettings,
)
from facelatch.door.signals import Cue

FRAME_GAP_S = 0.05  # bits are at most 20 ms apart, so a lost one does not end the frame
EVEN = (0.6, 1.5)  # of the usual gap: an extra edge at least halves one, and a lost one doubles it
SHORTEST_CARD, LONGEST_FRAME = 16, 128  # in bits; anything shorter is a key or a glitch
LATE_S = 2.0
REPEAT_WITHIN_S = 10

_KEYS = {f"{code:04b}": key for code, key in enumerate(f"0123456789{CANCEL}{ENTER}")}
_KEYS |= {f"{int(bits, 2) ^ 15:04b}{bits}": key for bits, key in _KEYS.items()}  # with complement


class WiegandSettings(ReaderSettings):
    """The `[wiegand]` section."""

    chip: gpio.ChipLabel
    d0: gpio.LineNumber | None = None
    d1: gpio.LineNumber | None = None
    """The GPIO chip's label, and the data lines of the reader for those going in."""
    exit_d0: gpio.LineNumber | None = None  # a second reader, for those going out
    exit_d1: gpio.LineNumber | None = None
    """Those of the reader for those going out."""
    pulse_level: gpio.Level = "low"
    """A pulse's level at the pin, which a level shifter may invert."""

    @property
    def wired(self) -> dict[Direction, tuple[int, int]]:
        pairs: dict[Direction, tuple[int | None, int | None]] = {
            "in": (self.d0, self.d1),
            "out": (self.exit_d0, self.exit_d1),
        }
        return {way: (a, b) for way, (a, b) in pairs.items() if a is not None and b is not None}

    @property
    def lines(self) -> list[int]:
        return [line for pair in self.wired.values() for line in pair]

    @model_validator(mode="after")
    def _whole_pairs(self) -> "WiegandSettings":
        if (self.d0 is None) != (self.d1 is None):
            raise ValueError("d0 and d1 go together")
        if (self.exit_d0 is None) != (self.exit_d1 is None):
            raise ValueError("exit_d0 and exit_d1 go together")
        gpio.refuse_shared_lines(self.lines)
        return self


class Framer:
    """One reader's edges, in order, become cards and keys. Pure: times are passed in."""

    def __init__(self, formats: Formats, order: ByteOrder, direction: Direction) -> None:
        self._formats, self._order, self._direction = formats, order, direction
        self._bits = ""
        self._times_s: list[float] = []
        self._last_s = 0.0
        self._spoilt = False
        self._doubtful: tuple[str, float] = ("", 0.0)

    def edge(self, bit: str, at_s: float, *, after_loss: bool = False) -> list[Read]:
        """`after_loss` says that the kernel's queue overflowed just before this edge."""
        reads = self.silence(at_s)
        self._last_s = at_s
        self._spoilt |= after_loss
        if len(self._bits) <= LONGEST_FRAME:
            self._bits += bit
            self._times_s.append(at_s)
        return reads

    def silence(self, until_s: float) -> list[Read]:
        """There has been no edge up to this time."""
        if not self._bits or until_s - self._last_s < FRAME_GAP_S:
            return []
        bits, sound = self._bits, not self._spoilt and _evenly_spaced(self._times_s)
        self._bits, self._times_s, self._spoilt = "", [], False
        if len(bits) < SHORTEST_CARD:
            return [KeyPress(_KEYS[bits], self._direction)] if sound and bits in _KEYS else []
        if doubt := self._doubt(bits) if sound else "the reader's wire lost a pulse or gained one":
            return [CardRead(None, doubt, self._direction)]
        return [CardRead.of(bits, self._formats, self._order, self._direction)]

    def _doubt(self, bits: str) -> str | None:
        """Spacing cannot show an edge lost or gained at either end of a frame.

        Where that would turn one of the door's formats into another, the card must come twice.
        """
        neighbours = [bits[1:], bits[:-1], *(bits + b for b in "01"), *(b + bits for b in "01")]
        if self._is_card(bits) and any(map(self._is_card, neighbours)):
            (earlier, at_s), self._doubtful = self._doubtful, (bits, self._last_s)
            if earlier != bits or self._last_s - at_s > REPEAT_WITHIN_S:
                return "one pulse more or less would make another card: show it again"
        return None

    def _is_card(self, bits: str) -> bool:
        try:
            return bool(decode(bits, self._formats))
        except CardError:
            return False


def _evenly_spaced(times_s: list[float]) -> bool:
    gaps_s = [later - earlier for earlier, later in pairwise(times_s)]
    usual_s = statistics.median(gaps_s or [0])
    return all(EVEN[0] * usual_s < gap_s < EVEN[1] * usual_s for gap_s in gaps_s)


class Wiegand:
    """The wire says nothing of a missing or opened reader, and carries nothing back to it."""

    problem, tamper = None, False

    def __init__(
        self,
        settings: WiegandSettings,
        formats: Formats,
        claim: gpio.Claim = gpio.claim,
        monotonic: Callable[[], float] = time.monotonic,  # the clock that stamps the edges
    ) -> None:
        self._monotonic = monotonic
        self._readers = []
        try:
            for direction, pair in settings.wired.items():
                lines = gpio.Lines(
                    settings.chip, claim, pulses=dict.fromkeys(pair, settings.pulse_level)
                )
                framer = Framer(formats, settings.order_at(direction), direction)
                self._readers.append((lines, pair, framer))
        except gpio.GpioError:
            self.close()
            raise
        self._polled_s = monotonic()

    def poll(self) -> list[Read]:
        now_s = self._monotonic()  # first, or an edge might come between the reading and it
        reads: list[Read] = []
        for lines, pair, framer in self._readers:
            for edge in lines.edges():
                bit = str(pair.index(edge.line))
                reads += framer.edge(bit, edge.at_s, after_loss=edge.after_loss)
            reads += framer.silence(now_s)
        away_s, self._polled_s = now_s - self._polled_s, now_s
        return reads if away_s <= LATE_S else []  # or it might admit whoever came next

    def show(self, cue: Cue, direction: Direction = "in") -> None:
        """A reader's light and buzzer are wires of their own: see `[signals]`."""

    def close(self) -> None:
        for lines, _, _ in self._readers:
            lines.close()

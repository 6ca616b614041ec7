"""Checking PINs, a few tries at a time."""

import math
from typing import Literal

from facelatch.door.keypad import PinHash, lockout_s
from facelatch.gallery.store import Gallery


class PinGuard:
    """Failures are counted on disk. A restart begins a wait anew, and a new PIN ends it."""

    def __init__(self, gallery: Gallery, started_s: float) -> None:
        self._gallery = gallery
        self._started_s = started_s
        self._failed_s: dict[str, float] = {}

    def minutes_to_wait(self, person_id: str, pin: PinHash, now_s: float) -> int:
        wait_s = lockout_s(self._gallery.pin_failures(person_id, pin))
        return max(
            0, math.ceil((self._failed_s.get(person_id, self._started_s) + wait_s - now_s) / 60)
        )

    def check(
        self, person_id: str, pin: PinHash, digits: str, now_s: float
    ) -> Literal["right", "duress", "wrong"]:
        """The try is counted first, so that cutting the power at a refusal gains nothing."""
        self._failed_s[person_id] = now_s
        failures = self._gallery.pin_failures(person_id, pin)
        self._gallery.set_pin_failures(person_id, pin, failures + 1)
        if (result := pin.check(digits)) != "wrong":
            self._gallery.set_pin_failures(person_id, pin, 0)
        return result

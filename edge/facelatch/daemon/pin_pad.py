"""The PIN after a card or a face."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

from facelatch.daemon.attempt import Attempt
from facelatch.door.keypad import MAX_DIGITS, PIN_WAIT_S
from facelatch.door.readers import CANCEL, ENTER
from facelatch.door.rules import Rules, Ruling
from facelatch.gallery.store import Gallery
from facelatch.gallery.tries import Tries
from facelatch.messages.log import EventBody, Method

WRONG_PIN = "wrong PIN"
KEYPAD_TAKEN = "someone else's PIN was awaited"


@dataclass
class PinEntry:
    """An attempt that `rules` have granted, but for its PIN."""

    attempt: Attempt
    ruling: Ruling
    rules: Rules
    until_s: float
    digits: str = ""


class PinPad:
    """The keypad on the way in, which serves one attempt at a time."""

    def __init__(self, gallery: Gallery, tries: Tries, note: Callable[[EventBody], None]) -> None:
        self._gallery, self._tries, self._note = gallery, tries, note
        self.entry: PinEntry | None = None

    def ask(self, attempt: Attempt, ruling: Ruling, rules: Rules, now_s: float) -> Ruling | None:
        """Returns a refusal if there is no point in asking."""
        assert attempt.person
        if (pin := attempt.person.access.pin) is None:
            return Ruling(False, "this door needs a PIN, and they have none")
        if minutes := self._tries.minutes_to_wait(attempt.person.id, pin.digest, now_s):
            return Ruling(False, f"too many wrong PINs: wait {minutes} min")
        self.entry = PinEntry(attempt, ruling, rules, now_s + PIN_WAIT_S)
        return None

    def abandon(self) -> Attempt | None:
        entry, self.entry = self.entry, None
        return entry.attempt if entry else None

    def press(self, key: str, rules: Rules, now_s: float) -> tuple[Attempt, Ruling] | None:
        """Returns the outcome once the PIN is whole. `rules` are those in force now."""
        if (entry := self.entry) is None or now_s >= entry.until_s:
            return None
        if key != ENTER:
            entry.digits = "" if key == CANCEL else (entry.digits + key)[: MAX_DIGITS + 1]
        if key != ENTER or not entry.digits:
            return None
        self.entry = None
        method = cast(Method, f"{entry.attempt.method}+pin")
        return replace(entry.attempt, method=method, since_s=now_s), self._judge(
            entry, rules, now_s
        )

    def _judge(self, entry: PinEntry, rules: Rules, now_s: float) -> Ruling:
        person = entry.attempt.person
        assert person and person.access.pin
        pin = person.access.pin
        self._tries.failed(person.id, pin.digest, now_s)  # first, so that a power cut gains no try
        if (result := pin.check(entry.digits)) == "wrong":
            if self._tries.minutes_to_wait(person.id, pin.digest, now_s):
                self._note(EventBody(event="pin_locked", person_id=person.id))
            return Ruling(False, WRONG_PIN)
        if result == "duress":  # the decision, the lights and the status are those of a right PIN
            self._note(EventBody(event="duress", person_id=person.id))
        self._tries.succeeded(person.id, pin.digest)
        now = self._gallery.get(person.id)
        if not now or (now.access, now.face, rules) != (person.access, person.face, entry.rules):
            return Ruling(False, "their access changed while they typed")
        return entry.ruling

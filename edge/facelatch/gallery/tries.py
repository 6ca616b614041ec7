"""Failed tries at a second factor, kept so that a restart gains a guesser nothing."""

from facelatch.door.lockout import minutes_to_wait
from facelatch.gallery.store import Gallery


class Tries:
    """A `factor` is a card's number or a PIN's digest, so a new card or PIN starts afresh.

    Waits are timed monotonically, and so one that a restart cuts short begins anew.
    """

    def __init__(self, gallery: Gallery, started_s: float) -> None:
        self._db = gallery.database
        self._started_s = started_s
        self._failed_s: dict[str, float] = {}

    def minutes_to_wait(self, person_id: str, factor: str, now_s: float) -> int:
        query = "SELECT failures FROM failed_tries WHERE person_id = ? AND factor = ?"
        failures = self._db.value(query, person_id, factor) or 0
        return minutes_to_wait(failures, now_s - self._failed_s.get(factor, self._started_s))

    def failed(self, person_id: str, factor: str, now_s: float) -> None:
        self._failed_s[factor] = now_s
        self._db.run(
            "INSERT INTO failed_tries SELECT id, ?, 1 FROM people WHERE id = ? "
            "ON CONFLICT DO UPDATE SET failures = failures + 1",
            factor,
            person_id,
        )

    def succeeded(self, person_id: str, factor: str) -> None:
        self._failed_s.pop(factor, None)
        self._db.run(
            "DELETE FROM failed_tries WHERE person_id = ? AND factor = ?", person_id, factor
        )

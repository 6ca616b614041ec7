"""Every decision and door event, numbered and on disk before anything acts on it."""

import json
import math
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from facelatch.home import Home
from facelatch.messages.log import ENTRY, DecisionBody, Entry, EventBody, Gap
from facelatch.storage import Database, StorageError

SCHEMA = Path(__file__).with_name("schema")
PAGE = 500
UNSAVED_SENT = 100  # so many may be sent again after a crash
_WHO, _NAMED = "json_extract(body, '$.person_id')", "json_extract(body, '$.person') IS NOT NULL"


class Journal:
    """`last_seq` and `sent_seq` are kept in memory too, so asking never waits for the disk."""

    def __init__(self, database: Database, door: str) -> None:
        self._db = database
        self._door = door
        self.id: str
        self.last_seq: int
        self.sent_seq: int
        self.id, self.last_seq, self.sent_seq = database.run("SELECT * FROM state")[0]
        self._saved_sent_seq = self.sent_seq

    @classmethod
    def open(cls, home: Home, door: str) -> "Journal":
        """For the holder of the home's lock."""
        return cls(Database.open(home, home.journal, SCHEMA), door)

    @classmethod
    def read(cls, home: Home, door: str) -> "Journal":
        return cls(Database.read(home, home.journal, SCHEMA), door)

    @classmethod
    def empty(cls, door: str) -> "Journal":
        return cls(Database.in_memory(SCHEMA), door)

    def close(self) -> None:
        self._save_cursor()
        self._db.close()

    @property
    def backlog(self) -> int:
        return self.last_seq - self.sent_seq

    def append(self, body: DecisionBody | EventBody, time: datetime) -> Entry:
        with self._db.transaction():
            row = self._insert(body, time)
        self.last_seq = max(self.last_seq, row[0])
        return self._entry(*row)

    def after(self, seq: int, limit: int) -> list[Entry]:
        rows = self._db.run("SELECT * FROM entries WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit)
        return [self._entry(*row) for row in rows]

    def between(self, since: datetime | None, until: datetime | None) -> Iterator[Entry]:
        """Oldest first, a page at a time, so that a slow reader never holds up the door."""
        span = (since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf)
        query = "SELECT * FROM entries WHERE seq > ? AND time_s >= ? AND time_s < ? ORDER BY seq"
        seq = 0
        while rows := self._db.run(f"{query} LIMIT {PAGE}", seq, *span):
            yield from (self._entry(*row) for row in rows)
            seq = rows[-1][0]

    def named(self) -> set[str]:
        """The ids of those whose names stand in it."""
        query = f"SELECT DISTINCT {_WHO} FROM entries WHERE {_NAMED}"
        return {row[0] for row in self._db.run(query)}

    def erased(self) -> dict[str, str]:
        """Who was removed or lost their face, with that event, unless they were enrolled since."""
        event = "json_extract(body, '$.event')"
        changes = f"{event} IN ('face_enrolled', 'face_erased', 'person_removed') ORDER BY seq"
        last = dict(self._db.run(f"SELECT {_WHO}, {event} FROM entries WHERE {changes}"))
        return {who: what for who, what in last.items() if what != "face_enrolled"}

    def changed_since(self, time: datetime) -> set[str]:
        """Whose name, cards or rules were changed."""
        changes = "json_extract(body, '$.event') = 'person_changed' AND time_s > ?"
        rows = self._db.run(f"SELECT {_WHO} FROM entries WHERE {changes}", time.timestamp())
        return {row[0] for row in rows}

    def forget(self, person_ids: Iterable[str]) -> None:
        """Their decisions stay, under their ids alone."""
        unname = "UPDATE entries SET body = json_remove(body, '$.person')"
        query = f"{unname} WHERE {_WHO} = ? AND {_NAMED} RETURNING 1"
        if sum(len(self._db.run(query, person_id)) for person_id in person_ids):
            self._db.scrub()

    def mark_sent(self, seq: int) -> None:
        """The cursor reaches the disk with the next entry, which spares the card a write."""
        self.sent_seq = seq
        if seq - self._saved_sent_seq >= UNSAVED_SENT:
            self._save_cursor()

    def expire(self, now: datetime, max_age: timedelta, *, keep_unsent: bool) -> None:
        """Drop entries past the age limit. Order decides, since some may bear a wrong time."""
        first_young = self._db.value(
            "SELECT min(seq) FROM entries WHERE time_s BETWEEN ? AND ?",
            (now - max_age).timestamp(),
            (now + max_age).timestamp(),
        )
        last_old = first_young - 1 if first_young else self.last_seq
        limit = min(last_old, self.sent_seq) if keep_unsent else last_old
        self._db.run("DELETE FROM entries WHERE seq <= ?", limit)

    def shrink(self, now: datetime, max_bytes: int, *, record_gap: bool) -> Gap | None:
        """Drop the oldest entries until the rest fit. Returns the unsent ones among them."""
        if self._db.used_bytes() <= max_bytes:
            return None
        with self._db.transaction():
            dropped = 0
            while self._db.used_bytes() > 0.9 * max_bytes:
                oldest = self._db.value("SELECT min(seq) FROM entries")
                if oldest is None:
                    break
                dropped = oldest + (self.last_seq - oldest) // 20
                self._db.run("DELETE FROM entries WHERE seq <= ?", dropped)
            if dropped <= self.sent_seq or not record_gap:
                return None
            # From the cursor, not from the oldest row: an earlier gap's record may be gone too.
            gap = Gap(first_seq=self.sent_seq + 1, last_seq=dropped)
            detail = f"the journal is full: entries {gap.first_seq} to {dropped} were never sent"
            row = self._insert(EventBody(event="journal_gap", detail=detail, gap=gap), now)
        self.last_seq = max(self.last_seq, row[0])
        return gap

    def _save_cursor(self) -> None:
        if (seq := self.sent_seq) != self._saved_sent_seq:
            with suppress(StorageError):  # the link must stay up to tell of a failing disk
                self._db.run("UPDATE state SET sent_seq = ?", seq)
                self._saved_sent_seq = seq

    def _insert(
        self, body: DecisionBody | EventBody, time: datetime
    ) -> tuple[int, str, float, str]:
        count = "UPDATE state SET last_seq = last_seq + 1, sent_seq = ? RETURNING last_seq"
        seq = self._db.value(count, self.sent_seq)
        row = (seq, str(uuid.uuid4()), round(time.timestamp(), 3), body.model_dump_json())
        self._db.run("INSERT INTO entries VALUES (?, ?, ?, ?)", *row)
        return row

    def _entry(self, seq: int, entry_id: str, time_s: float, body: str) -> Entry:
        time = datetime.fromtimestamp(time_s, timezone.utc)
        stamp = {"id": entry_id, "seq": seq, "door": self._door, "journal_id": self.id}
        return ENTRY.validate_python(json.loads(body) | stamp | {"time": time})

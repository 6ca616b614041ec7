"""The gallery's encrypted file. Any process may read it; only the home's holder writes."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import UUID

from facelatch.door.cards import Formats, stored_forms
from facelatch.gallery.person import CachedTemplate, GalleryError, Person, StoredFace, clean_name
from facelatch.home import Home
from facelatch.matching import search_key
from facelatch.messages.sync import Member, face_digest
from facelatch.storage import Database, StorageError

SCHEMA = Path(__file__).with_name("schema")
_PAGE = 1000
_PEOPLE = "SELECT id, name, access, face, last_admitted, retained_from FROM people"


class Gallery:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._depth, self._erased = 0, False  # of `together`

    @classmethod
    def open(cls, home: Home) -> "Gallery":
        """For the holder of the home's lock."""
        return cls(Database.open(home, home.gallery, SCHEMA))

    @classmethod
    def read(cls, home: Home) -> "Gallery":
        return cls(Database.read(home, home.gallery, SCHEMA))

    def close(self) -> None:
        self._db.close()

    @property
    def database(self) -> Database:
        return self._db

    @contextmanager
    def together(self) -> Iterator[None]:
        """Changes within are one transaction. What they erased is scrubbed when it ends."""
        with self._db.transaction():
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
            scrub = self._erased and not self._depth
            self._erased &= not scrub
        if scrub:
            self._db.scrub()

    @property
    def hub_heard(self) -> datetime | None:
        text = self._db.value("SELECT hub_heard FROM state")
        return datetime.fromisoformat(text) if text else None

    @property
    def exact_cards(self) -> bool:
        """Whether the hub has said that a lone number is never a card with a facility code."""
        return bool(self._db.value("SELECT standing ->> 'exact_cards' FROM state"))

    @property
    def version(self) -> int:
        return int(self._db.value("SELECT version FROM state"))

    @property
    def size(self) -> int:
        return int(self._db.value("SELECT coalesce(sum(people), 0) FROM buckets"))

    def people(self) -> list[Person]:
        return self._select("ORDER BY name, id")

    def retained_before(self, now: datetime, usual_days: int) -> Iterator[Person]:
        """Whose face may be past its limit. A few are read at a time, since decisions wait."""
        days = "coalesce(access ->> 'retention_days', ?)"
        old = f"face IS NOT NULL AND julianday(retained_from) + {days} - 1 < julianday(?)"
        for first in range(0, self._db.value("SELECT max(rowid) + 1 FROM people") or 0, _PAGE):
            within = first, first + _PAGE, usual_days, _text(now)
            yield from self._select(f"WHERE rowid >= ? AND rowid < ? AND {old}", *within)

    def get(self, person_id: str) -> Person | None:
        return next(iter(self._select("WHERE id = ?", person_id)), None)

    def holder_of(self, card: str) -> Person | None:
        """Also of a card that was reported lost."""
        holder = "WHERE id = (SELECT person_id FROM cards WHERE card = ?)"
        return next(iter(self._select(holder, card)), None)

    def refuse_taken_cards(self, person: Person, formats: Formats = ()) -> None:
        """With `formats`, a card that is new to them is looked for in its other forms too."""
        for card in (*person.access.cards, *person.access.lost_cards):
            for form in stored_forms(card, formats):
                if (holder := self.holder_of(form)) and holder.id != person.id:
                    raise GalleryError(f"that card already belongs to {holder.name}")
                if holder:
                    break

    def find(self, name_or_id: str) -> Person | None:
        found = self._select("WHERE ? IN (name, id)", clean_name(name_or_id))
        if len(found) > 1:
            ids = ", ".join(person.id for person in found)
            raise GalleryError(f"{len(found)} people are called {name_or_id}: give an id ({ids})")
        return found[0] if found else None

    def require(self, name_or_id: str) -> Person:
        if person := self.find(name_or_id):
            return person
        raise GalleryError(f"nobody is called {name_or_id}: see `facelatch people list`")

    def face_revisions(self) -> dict[str, int]:
        return dict(self._db.run("SELECT id, face_revision FROM people WHERE face IS NOT NULL"))

    def face_revision(self, person_id: str) -> int | None:
        query = "SELECT face_revision FROM people WHERE id = ?"
        revision: int | None = self._db.value(query, person_id)
        return revision

    @property
    def last_face_change(self) -> int:
        return int(self._db.value("SELECT coalesce(max(number), 0) FROM face_changes"))

    def faces_changed_since(self, number: int) -> dict[str, int | None] | None:
        """Their revisions now, or None if so much has changed that the record is incomplete."""
        rows = self._db.run(
            "SELECT number, person_id, face_revision FROM face_changes "
            "LEFT JOIN people ON id = person_id WHERE number > ? ORDER BY number",
            number,
        )
        whole = bool(rows) and rows[0][0] == number + 1
        return {person_id: revision for _, person_id, revision in rows} if whole else None

    def search_keys(self, version: str) -> list[tuple[str, bytes]]:
        return self._db.run("SELECT person_id, data FROM search_keys WHERE version = ?", version)

    def enrolment(self, person_id: str) -> bytes | None:
        data: bytes | None = self._db.value(
            "SELECT data FROM enrolments WHERE person_id = ?", person_id
        )
        return data

    def newest_enrolment(self) -> bytes | None:
        data: bytes | None = self._db.value(
            "SELECT data FROM enrolments ORDER BY rowid DESC LIMIT 1"
        )
        return data

    def template(self, person_id: str, version: str) -> bytes | None:
        data: bytes | None = self._db.value(
            "SELECT data FROM signatures WHERE person_id = ? AND version = ?", person_id, version
        )
        return data

    def save(self, person: Person, face: StoredFace | None = None) -> None:
        """Add or update a person. Without `face`, an enrolment that they have is kept."""
        with self.together():
            self.refuse_taken_cards(person)
            version = self._next_version()
            self._db.run(
                "INSERT INTO people (id, name, access, last_admitted) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE "
                "SET name = excluded.name, access = excluded.access",
                person.id,
                clean_name(person.name),
                person.access.model_dump_json(),
                _text(person.last_admitted),
            )
            self._db.run("DELETE FROM cards WHERE person_id = ?", person.id)
            for card in {*person.access.cards, *person.access.lost_cards}:
                self._db.run("INSERT INTO cards VALUES (?, ?)", card, person.id)
            if face:
                self._put_face(person, face, version)
            self._take_fingerprint(person.id)

    def cache(
        self, person_id: str, face_revision: int, template: CachedTemplate, *, beside: bool = False
    ) -> None:
        """Keep a template, unless the enrolment that it was made from has since changed.

        It takes the place of those of other versions, unless it is to be kept `beside` them.
        """
        with self._db.transaction():
            same = "SELECT 1 FROM people WHERE id = ? AND face_revision = ?"
            if not self._db.value(same, person_id, face_revision):
                return
            if not beside:
                self._db.run("DELETE FROM signatures WHERE person_id = ?", person_id)
            key = search_key.of_template(template.data)
            for table, data in (("signatures", template.data), ("search_keys", key)):
                row = person_id, template.version, data
                self._db.run(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", *row)

    def drop_templates(self, keep: str) -> None:
        """A few at a time, since decisions wait while the gallery is written."""
        old = "SELECT rowid FROM signatures WHERE version != ? LIMIT 100"
        while self._db.run(f"DELETE FROM signatures WHERE rowid IN ({old}) RETURNING 1", keep):
            time.sleep(0.01)

    def remove(self, person_id: str) -> None:
        self._erase(person_id, "DELETE FROM people WHERE id = ?")

    def erase_face(self, person_id: str) -> None:
        """The person stays, and so does their card."""
        faceless = "face = NULL, face_revision = NULL, face_digest = NULL"
        self._erase(person_id, f"UPDATE people SET {faceless} WHERE id = ?")

    def expect_face(self, person_id: str, digest: str | None) -> None:
        """The hub names each face before it sends it. Any other that they have is erased now."""
        row = self._db.run("SELECT face, face_digest FROM people WHERE id = ?", person_id)[0]
        if row[1] == digest:
            return
        with self.together():
            if row[0]:
                self.erase_face(person_id)
            self._db.run("UPDATE people SET face_digest = ? WHERE id = ?", digest, person_id)
            self._take_fingerprint(person_id)

    def note_admission(self, person_id: str, time: datetime, *, trusted: bool) -> None:
        self._db.run(
            "UPDATE people SET last_admitted = ?, retained_from = ? WHERE id = ?",
            _text(time),
            _text(time) if trusted else None,
            person_id,
        )

    def start_retention(self, now: datetime) -> None:
        """Start the period of those enrolled or admitted while the clock was not trusted."""
        self._db.run("UPDATE people SET retained_from = ? WHERE retained_from IS NULL", _text(now))

    def check(self) -> None:
        """Raises if a page of the small tables is damaged. The faces are too many to read."""
        for table in ("state", "people", "cards", "buckets"):
            if self._db.value(f"PRAGMA quick_check({table})") != "ok":
                raise StorageError(f"{self._db.path} is damaged")

    def scrub(self) -> None:
        """Finish an erasure that a crash, or a reader, cut short."""
        self._db.scrub()

    def _put_face(self, person: Person, face: StoredFace, version: int) -> None:
        if self._db.run("DELETE FROM enrolments WHERE person_id = ? RETURNING 1", person.id):
            self._erased = True
        self._db.run("INSERT INTO enrolments VALUES (?, ?)", person.id, face.enrolment)
        self._db.run(
            "UPDATE people SET face = ?, face_revision = ?, face_digest = ?, retained_from = ? "
            "WHERE id = ?",
            face.summary.model_dump_json(),
            version,
            face_digest(face.enrolment),
            _text(person.retained_from),
            person.id,
        )
        if face.template:
            self.cache(person.id, version, face.template)

    def _erase(self, person_id: str, statement: str) -> None:
        with self.together():
            self._next_version()
            self._db.run("DELETE FROM enrolments WHERE person_id = ?", person_id)
            self._db.run(statement, person_id)
            self._take_fingerprint(person_id)
            self._erased = True

    def _take_fingerprint(self, person_id: str) -> None:
        """Of what is stored, however it got there, so that a hub notices any difference."""
        if person := self.get(person_id):
            digest = self._db.value("SELECT face_digest FROM people WHERE id = ?", person_id)
            fingerprint = as_member(person, digest).fingerprint
            self._db.run("UPDATE people SET fingerprint = ? WHERE id = ?", fingerprint, person_id)

    def _next_version(self) -> int:
        return int(self._db.value("UPDATE state SET version = version + 1 RETURNING version"))

    def _select(self, condition: str, *values: object) -> list[Person]:
        return [_person(*row) for row in self._db.run(f"{_PEOPLE} {condition}", *values)]


def as_member(person: Person, face_digest: str | None) -> Member:
    return Member(id=UUID(person.id), name=person.name, access=person.access, face=face_digest)


def _person(
    person_id: str, name: str, access: str, face: str | None, admitted: Any, retained: Any
) -> Person:
    return Person(
        id=person_id,
        name=name,
        access=json.loads(access),
        face=json.loads(face) if face else None,
        last_admitted=admitted,
        retained_from=retained,
    )


def _text(time: datetime | None) -> str | None:
    return time.isoformat(timespec="seconds") if time else None

"""The gallery as a hub keeps it: changed a page at a time, together with the door's policy."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal
from uuid import UUID

from facelatch.gallery.person import Person, Record, StoredFace
from facelatch.gallery.store import Gallery, as_member
from facelatch.messages.policy import Policy
from facelatch.messages.sync import (
    BUCKETS,
    MAX_HOLDINGS,
    MAX_REMOVALS,
    Bucket,
    Erased,
    Holdings,
    Member,
    Page,
    Position,
)

_LACKING = "face IS NULL AND face_digest IS NOT NULL"
_LAST_ID = UUID(int=2**128 - 1)


class SyncState(Record):
    """What the hub wants of this board, as far as the door has heard."""

    v: Literal[1] = 1
    board: str = ""
    position: Position = Position()
    policy: Policy = Policy()
    exact_cards: bool = False  # the site has cards with no facility code
    dismissed: bool = False


class Changes(Record):
    """What a page would do to the people here."""

    removed: tuple[str, ...] = ()
    changed: tuple[Member, ...] = ()
    added: tuple[Member, ...] = ()


class Replica:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._db = gallery.database

    @property
    def state(self) -> SyncState:
        return SyncState.model_validate_json(self._db.value("SELECT standing FROM state"))

    @property
    def digests(self) -> tuple[int, ...]:
        """Of what is stored, however it got there."""
        sums = dict(self._db.run("SELECT prefix, digest FROM buckets"))
        return tuple(sums.get(f"{number:02x}", 0) for number in range(BUCKETS))

    @property
    def faces_lacking(self) -> int:
        """How many faces are wanted here and missing."""
        return int(self._db.value("SELECT coalesce(sum(lacking_faces), 0) FROM buckets"))

    def lacking_faces(self, most: int) -> dict[str, str]:
        """The digests of some of them, by person."""
        query = f"SELECT id, face_digest FROM people WHERE {_LACKING} LIMIT ?"
        return dict(self._db.run(query, most))

    def lacks(self, person_id: str, digest: str) -> bool:
        query = f"SELECT 1 FROM people WHERE id = ? AND face_digest = ? AND {_LACKING}"
        return bool(self._db.value(query, person_id, digest))

    def holdings(self, after: UUID) -> Holdings:
        """As many as a report takes."""
        ends = [
            self._db.value(f"SELECT id FROM {table} WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?", *at)
            for table, at in (
                ("people", (str(after), MAX_HOLDINGS - 1)),
                ("erased", (str(after), MAX_REMOVALS // 2)),
            )
        ]
        through = min(filter(None, ends), default=None)
        within = "WHERE id > ? AND id <= ? ORDER BY id", str(after), through or str(_LAST_ID)
        people = self._db.run(f"SELECT id, face_digest FROM people {within[0]}", *within[1:])
        erased = self._db.run(f"SELECT id, face_digest FROM erased {within[0]}", *within[1:])
        return Holdings(
            after=after,
            through=through,
            people=tuple(
                as_member(person, digest)
                for person_id, digest in people
                if (person := self._gallery.get(person_id))
            ),
            erased=tuple(Erased(id=one, face=face or None) for one, face in erased[:MAX_REMOVALS]),
        )

    def note_hub_heard(self, now: datetime) -> None:
        self._db.run("UPDATE state SET hub_heard = ?", now.isoformat(timespec="seconds"))

    def changes(self, page: Page) -> Changes:
        removed = {one for one in map(str, page.removals) if self._gallery.get(one)}
        changed, added = list[Member](), list[Member]()
        for bucket in page.buckets:
            held = self._fingerprints(bucket)
            for member in bucket.members:
                fingerprint = held.pop(str(member.id), None)
                if fingerprint != member.fingerprint:
                    (added if fingerprint is None else changed).append(member)
            removed |= held.keys()
        return Changes(removed=tuple(removed), changed=tuple(changed), added=tuple(added))

    def apply(
        self,
        state: SyncState,
        changes: Changes,
        faces: Mapping[str, StoredFace],
        erased: Iterable[Erased] = (),
    ) -> None:
        """All of it or none."""
        gallery = self._gallery
        with gallery.together():
            for person_id in changes.removed:
                gallery.remove(person_id)
            for member in (*changes.changed, *changes.added):
                self._put(member)
            for person_id, face in faces.items():
                if person := gallery.get(person_id):
                    gallery.save(person.model_copy(update={"retained_from": None}), face)
            for each in erased:
                row = str(each.id), each.face or ""
                self._db.run("INSERT OR IGNORE INTO erased VALUES (?, ?)", *row)
            self._db.run("UPDATE state SET standing = ?", state.model_dump_json())

    def reset(self, state: SyncState, *, keep_people: bool) -> None:
        everyone = () if keep_people else tuple(person.id for person in self._gallery.people())
        self.apply(state, Changes(removed=everyone), {})

    def _fingerprints(self, bucket: Bucket) -> dict[str, int]:
        prefix = f"{bucket.number:02x}"
        query = "SELECT id, fingerprint FROM people WHERE id >= ? AND id < ?"
        return dict(self._db.run(query, prefix, f"{prefix}g"))

    def _put(self, member: Member) -> None:
        gallery = self._gallery
        person = Person(id=str(member.id), name=member.name, access=member.access)
        # A card that has changed hands may arrive before the news for its last holder.
        for card in (*member.access.cards, *member.access.lost_cards):
            if (holder := gallery.holder_of(card)) and holder.id != person.id:
                without = holder.access.holding(holder.access.card_set(()).removing(card))
                gallery.save(holder.model_copy(update={"access": without}))
        gallery.save(person)
        gallery.expect_face(person.id, member.face)

"""The gallery as a hub keeps it: changed a page at a time, together with the place reached."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal
from uuid import UUID

from facelatch.gallery.person import Person, Record, StoredFace
from facelatch.gallery.store import Gallery
from facelatch.messages.sync import MAX_HOLDINGS, Holding, Holdings, Member, Policy, Position


class Standing(Record):
    """Where the door stands with its hub."""

    v: Literal[1] = 1
    board: str = ""
    position: Position = Position()
    policy: Policy = Policy()
    dismissed: bool = False


class Replica:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._db = gallery.database

    @property
    def standing(self) -> Standing:
        return Standing.model_validate_json(self._db.value("SELECT standing FROM state"))

    @property
    def digest(self) -> int:
        return int(self._db.value("SELECT coalesce(sum(fingerprint), 0) FROM people"))

    def holdings(self, after: UUID) -> Holdings:
        query = "SELECT id, name, fingerprint FROM people WHERE id > ? ORDER BY id LIMIT ?"
        rows = self._db.run(query, str(after), MAX_HOLDINGS)
        people = (Holding(id=one, name=name, fingerprint=print_) for one, name, print_ in rows)
        return Holdings(after=after, people=tuple(people))

    def note_hub_heard(self, now: datetime) -> None:
        self._db.run("UPDATE state SET hub_heard = ?", now.isoformat(timespec="seconds"))

    def apply(
        self,
        standing: Standing,
        removals: Iterable[UUID],
        amendments: Iterable[Member],
        additions: Iterable[tuple[Member, StoredFace | None]],
    ) -> None:
        """All of it or none. An amendment is only for someone who is already here."""
        gallery = self._gallery
        with gallery.together():
            for person_id in map(str, removals):
                if gallery.get(person_id):
                    gallery.remove(person_id)
            for member in amendments:
                if gallery.get(str(member.id)):
                    self._put(member, None)
            for member, face in additions:
                self._put(member, face)
            self._db.run("UPDATE state SET standing = ?", standing.model_dump_json())

    def reset(self, standing: Standing, *, keep_people: bool) -> None:
        everyone = [] if keep_people else [UUID(person.id) for person in self._gallery.people()]
        self.apply(standing, everyone, (), ())

    def _put(self, member: Member, face: StoredFace | None) -> None:
        gallery = self._gallery
        person = Person(id=str(member.id), name=member.name, access=member.access)
        # A card that has changed hands may arrive before the news for its last holder.
        for card in (*member.access.cards, *member.access.lost_cards):
            if (holder := gallery.holder_of(card)) and holder.id != person.id:
                without = holder.access.holding(holder.access.card_set(()).removing(card))
                gallery.save(holder.model_copy(update={"access": without}))
        gallery.save(person, face)
        if member.face is None and (stored := gallery.get(person.id)) and stored.face:
            gallery.erase_face(person.id)

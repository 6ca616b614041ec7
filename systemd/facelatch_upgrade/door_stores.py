"""Carrying what a door stored on trial into the formats of its old release.

Every `facelatch` imported here is the old one. A store that it can still open is left as it is. Any
other is made again from its copy, and gains what has happened since. A lockdown, the keys and the
certificates are files of their own, and are not touched.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlcipher3
from pydantic import ValidationError

from facelatch.config import open_home
from facelatch.door.access import Access
from facelatch.door.lockdown import remember_lockdown
from facelatch.errors import FacelatchError
from facelatch.gallery.person import FaceSummary, Person, StoredFace
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.messages.log import ENTRY
from facelatch_upgrade import system

# Without these, a person has no more access than with them.
CREDENTIALS = {"other_cards", "lost_cards", "pin"}
PEOPLE = "SELECT id, name, access, face, face_revision, last_admitted, retained_from FROM people"
A_STAMP = {"id": "", "seq": 0, "door": "", "journal_id": "", "time": "2000-01-01T00:00:00Z"}

Rows = dict[str, tuple[Any, ...]]


def carry_back(folder: Path, saved: Path) -> None:
    home = open_home(folder)[0]
    work = Home(saved.with_name("work"), home.key_file)
    shutil.rmtree(work.folder, ignore_errors=True)
    work.folder.mkdir()
    for path in saved.glob("*.db*"):
        shutil.copy(path, work.folder)
    with home.locked(30):
        # The journal comes last: if this is interrupted, it must still tell whom the trial changed.
        if work.gallery.exists() and not _opens(home, Gallery.open):
            with closing(Gallery.open(work)) as gallery:
                _carry_people(home, gallery, _changed_on_trial(home, work))
            _put_model_back(home, saved)
            _replace(home, work.gallery)
        if work.journal.exists() and not _opens(home, lambda at: Journal.open(at, "")):
            _carry_entries(home, work)
            _replace(home, work.journal)
    if any((folder / f"{flag}.json").exists() for flag in ("outdated", "dismissed")):
        remember_lockdown(home, True, by="hub")  # an old release may not know those flags
    shutil.rmtree(work.folder)


def _opens(home: Home, open_store: Any) -> bool:
    try:
        open_store(home).close()
    except FacelatchError:
        return False
    return True


@contextmanager
def _raw(home: Home, path: Path) -> Iterator[Any]:
    """Whatever its format's version."""
    with closing(sqlcipher3.connect(path)) as database:
        database.executescript(
            f"""PRAGMA cipher_log_level = NONE; PRAGMA key = "x'{home.key()}'";"""
        )
        yield database
        database.commit()


def _entries_since(home: Home, work: Home) -> tuple[list[Any], int | None]:
    """The entries of the trial, and how far they were sent if their numbers still hold."""
    with _raw(home, work.journal) as old, _raw(home, home.journal) as new:
        journal_id, last_seq = old.execute("SELECT journal_id, last_seq FROM state").fetchone()
        try:
            new_id, sent_seq = new.execute("SELECT journal_id, sent_seq FROM state").fetchone()
            query = "SELECT seq, id, time_s, body FROM entries WHERE seq > ? ORDER BY seq"
            rows = new.execute(query, [last_seq if new_id == journal_id else 0]).fetchall()
        except sqlcipher3.Error:
            system.tell(
                "The new release has damaged the journal, so the events of the trial are lost."
            )
            return [], None
    if new_id == journal_id:
        return rows, sent_seq
    return [(last_seq + number, *row[1:]) for number, row in enumerate(rows, 1)], None


def _carry_entries(home: Home, work: Home) -> None:
    """Under their own numbers, so that a hub stores each of them once."""
    rows, sent_seq = _entries_since(home, work)
    with _raw(home, work.journal) as journal:
        for *stamp, body in rows:
            insert = "INSERT INTO entries (seq, id, time_s, body) VALUES (?, ?, ?, ?)"
            journal.execute(insert, [*stamp, _readable(body)])
            journal.execute("UPDATE state SET last_seq = ?", stamp[:1])
        journal.execute("UPDATE state SET sent_seq = coalesce(?, sent_seq)", [sent_seq])


def _readable(body: str) -> str:
    """An entry that the old release could not read would hold up all that follow it."""
    entry = json.loads(body)
    for form in (entry, entry | {"method": str(entry.get("method")).removesuffix("+pin")}):
        try:
            ENTRY.validate_python(form | A_STAMP)
        except ValidationError:
            continue
        return json.dumps(form)
    detail = json.dumps({key: value for key, value in entry.items() if key != "person"})
    return json.dumps({"kind": "event", "event": "newer_entry", "detail": detail})


def _changed_on_trial(home: Home, work: Home) -> set[str] | None:
    """Without a hub, each change is in the journal, and any other difference is the new release's
    fault. With one, everything is followed, which is None: the hub sends again whoever is lost."""
    if home.membership.exists() or not work.journal.exists():
        return None
    entries = (json.loads(row[-1]) for row in _entries_since(home, work)[0])
    return {entry.get("person_id") for entry in entries if entry["kind"] == "event"}


def _carry_people(home: Home, gallery: Gallery, only: set[str] | None) -> None:
    before: Rows = {row[0]: row for row in gallery.database.run(PEOPLE)}
    with _raw(home, home.gallery) as new:
        try:
            now: Rows = {row[0]: row for row in new.execute(PEOPLE)}
        except sqlcipher3.Error:
            system.tell(
                "The new release has damaged the gallery, so it is as it was before the trial."
            )
            return
        ids = [one for one in before | now if only is None or one in only]
        changed = [one for one in ids if one in now and now[one][:5] != before.get(one, ())[:5]]
        with gallery.together():
            for gone in (one for one in ids if one not in now):
                gallery.remove(gone)
            for person in filter(None, map(gallery.get, changed)):  # cards may have changed hands
                gallery.save(person.model_copy(update={"access": Access(enabled=False)}))
            for one in changed:
                _carry_person(new, gallery, now[one], before.get(one))
            for one, (*_, last_admitted, retained_from) in now.items():
                if one in before and (last_admitted, retained_from) != before[one][5:]:
                    query = "UPDATE people SET last_admitted = ?, retained_from = ? WHERE id = ?"
                    gallery.database.run(query, last_admitted, retained_from, one)


def _carry_person(new: Any, gallery: Gallery, row: Any, before: Any) -> None:
    person_id, name, access, summary, revision, last_admitted, retained_from = row
    times = {"last_admitted": last_admitted, "retained_from": retained_from}
    person = Person(id=person_id, name=name, access=_known_access(name, access), **times)
    face = None
    if summary and (before is None or revision != before[4]):
        query = "SELECT data FROM enrolments WHERE person_id = ?"
        (enrolment,) = new.execute(query, [person_id]).fetchone()
        face = StoredFace(summary=FaceSummary.model_validate_json(summary), enrolment=enrolment)
    gallery.save(person, face)
    if before and before[3] and not summary:
        gallery.erase_face(person_id)


def _known_access(name: str, text: str) -> Access:
    """A rule that the old release does not know may be a restriction, so its person is barred."""
    keys = json.loads(text)
    known = {key: value for key, value in keys.items() if key in Access.model_fields}
    unknown = {key for key, value in keys.items() if value and key not in known}
    try:
        access = Access.model_validate(known)
    except ValidationError:
        access, unknown = Access(), {"access"}
    if barred := unknown - CREDENTIALS:
        system.tell(
            f"{name} is disabled: the old release does not know {', '.join(sorted(barred))}."
        )
        return access.model_copy(update={"enabled": False})
    if unknown:
        system.tell(f"{name} is without {', '.join(sorted(unknown))}, which the old release lacks.")
    return access


def _put_model_back(home: Home, saved: Path) -> None:
    """The gallery's copy names the hub's model of that time."""
    home.recognition.unlink(missing_ok=True)
    for path in (home.models, home.recognition):
        if (saved / path.name).exists():
            system.copy(saved / path.name, path)


def _replace(home: Home, store: Path) -> None:
    target = home.folder / store.name
    with home.drafting(target) as draft:
        shutil.copyfile(store, draft)
        for log in ("-wal", "-shm"):  # SQLite would replay it into the other file
            Path(f"{target}{log}").unlink(missing_ok=True)

"""Putting a door's stores back as they were, and then repeating what must not be forgotten.

Every `facelatch` imported here is the old one, so each release reads and writes only its own
formats. A lockdown, the keys and the certificates are files of their own, and are not touched.
"""

import json
import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from facelatch.config import open_home
from facelatch.door.lockdown import remember_lockdown
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link import journal
from facelatch.messages.log import ENTRY
from facelatch.storage import Database
from facelatch_upgrade import system

STAMP = {"id", "seq", "door", "journal_id", "time"}

News = dict[str, Any]


def put_back(folder: Path, saved: Path, pythons: list[str]) -> None:
    """The first of `pythons` whose release can read a store tells what is new in it."""
    home = open_home(folder)[0]
    work = Home(saved.with_name("work"), home.key_file)
    shutil.rmtree(work.folder, ignore_errors=True)
    work.folder.mkdir()
    with home.locked(30):
        logged = _news(pythons, home, saved, "journal")
        events = [entry for entry in logged.get("entries", ()) if entry["kind"] == "event"]
        people = _news(pythons, home, saved, "gallery") or _told_by(events)
        for path in saved.glob("*.db*"):
            shutil.copy(path, work.folder)
        if work.gallery.exists():
            # Without a hub, a change that is not in the journal is the new release's fault.
            meant = {event.get("person_id") for event in events}
            _withdraw(work, people, None if home.membership.exists() else meant)
        if work.journal.exists():
            _log_again(work, logged)
        _put_model_back(home, saved)
        # The journal comes last: if this is interrupted, it must still tell whom the trial changed.
        for store in (work.membership, work.gallery, work.journal):
            if store.exists():
                _replace(home, store)
    if any((folder / f"{flag}.json").exists() for flag in ("outdated", "dismissed")):
        remember_lockdown(home, True, by="hub")  # the hub has taken away more than is stored
    shutil.rmtree(work.folder)


def _news(pythons: list[str], home: Home, saved: Path, store: str) -> News:
    if not (saved / f"{store}.db").exists():
        return {}
    script = "-B", "-m", "facelatch_upgrade.door_news", home.folder, saved, store
    for python in pythons:
        try:
            return dict(json.loads(system.run(python, *script, cwd=Path(__file__).parents[1])))
        except (system.UpgradeError, ValueError):
            continue
    system.tell(f"The new release has damaged the {store}, so it is as it was before the trial.")
    return {}


def _told_by(events: list[News]) -> News:
    """Where the gallery is damaged, the journal still says whom the trial removed."""
    kinds = {"gone": "person_removed", "faceless": "face_erased"}
    return {
        kind: [each["person_id"] for each in events if each["event"] == event]
        for kind, event in kinds.items()
    }


def _withdraw(work: Home, news: News, only: set[str] | None) -> None:
    """Nobody gains anything. A hub sends again whoever it wants here, as they are now."""
    gone, faceless, changed = (
        {one for one in news.get(kind, ()) if only is None or one in only}
        for kind in ("gone", "faceless", "changed")
    )
    with closing(Gallery.open(work)) as gallery:
        for one in gone | faceless | changed if only is None else gone:
            gallery.remove(one)
        for one in faceless:
            if gallery.get(one):
                gallery.erase_face(one)
        for person in filter(None, map(gallery.get, faceless | changed)):
            withdrawn: dict[str, Any] = {"consent": None} if person.id in faceless else {}
            if person.id in changed:
                withdrawn["enabled"] = False
                system.tell(f"{person.name} is disabled, since their change could not be kept.")
            access = person.access.model_copy(update=withdrawn)
            gallery.save(person.model_copy(update={"access": access}))


def _log_again(work: Home, news: News) -> None:
    """Under their own ids and numbers, so that a hub stores each of them once."""
    with closing(Database.open(work, work.journal, journal.SCHEMA)) as log, log.transaction():
        for entry in news.get("entries", ()):
            count = "UPDATE state SET last_seq = max(last_seq + 1, ?) RETURNING last_seq"
            time_s = datetime.fromisoformat(entry["time"].replace("Z", "+00:00")).timestamp()
            row = log.value(count, entry["seq"]), entry["id"], time_s, _body(entry)
            log.run("INSERT INTO entries (seq, id, time_s, body) VALUES (?, ?, ?, ?)", *row)
        log.run("UPDATE state SET sent_seq = coalesce(?, sent_seq)", news.get("sent_seq"))


def _body(entry: News) -> str:
    """An entry that this release cannot read would hold up all that follow, so it is quoted."""
    body = {key: value for key, value in entry.items() if key not in STAMP}
    try:
        ENTRY.validate_python(entry)
    except ValidationError:
        body.pop("person", None)  # a name in a detail would outlast its owner's removal
        body = {"kind": "event", "event": "newer_entry", "detail": json.dumps(body)}
    return json.dumps(body)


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

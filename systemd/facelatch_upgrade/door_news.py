"""What a door stored on trial, told by a release that can read it: `door_news HOME SAVED STORE`.

The answer is in ids and published log entries, which do not depend on any store's format.
"""

import json
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from facelatch.config import open_home
from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal


def of_journal(before: Home, now: Home) -> dict[str, Any]:
    with closing(Journal.open(before, "")) as old, closing(Journal.open(now, "")) as new:
        same = new.id == old.id
        entries = new.after(old.last_seq if same else 0, new.last_seq)
        sent_seq = new.sent_seq if same else old.sent_seq
    return {"entries": [entry.model_dump(mode="json") for entry in entries], "sent_seq": sent_seq}


def of_gallery(before: Home, now: Home) -> dict[str, Any]:
    old, new = _people(before), _people(now)
    stayed = [(person, new[one]) for one, person in old.items() if one in new]
    return {
        "gone": sorted(old.keys() - new.keys()),
        "faceless": [was.id for was, is_now in stayed if was.face and not is_now.face],
        "changed": [was.id for was, is_now in stayed if _rules(was) != _rules(is_now)],
    }


def _people(home: Home) -> dict[str, Person]:
    with closing(Gallery.open(home)) as gallery:
        return {person.id: person for person in gallery.people()}


def _rules(person: Person) -> dict[str, Any]:
    """Consent ends with a face, and is then no change of its own."""
    return person.access.model_dump(exclude={"consent"})


def main(folder: str, saved: str, store: str) -> None:
    home = open_home(Path(folder))[0]
    with tempfile.TemporaryDirectory(dir=Path(saved).parent) as copy:  # opening it may migrate it
        for path in Path(saved).glob(f"{store}.db*"):
            shutil.copy(path, copy)
        tell = of_journal if store == "journal" else of_gallery
        print(json.dumps(tell(Home(Path(copy), home.key_file), home)))


if __name__ == "__main__":
    main(*sys.argv[1:])

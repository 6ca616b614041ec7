"""What enrolling from captures and enrolling before the camera share."""

from datetime import datetime, timezone
from typing import TYPE_CHECKING

from facelatch.cli.options import counted, say

if TYPE_CHECKING:
    from facelatch.door.access import Consent
    from facelatch.gallery.person import Person


def consent_given(note: str | None) -> "Consent | None":
    from facelatch.config import checked
    from facelatch.door.access import Consent

    now = datetime.now(timezone.utc).replace(microsecond=0)
    return None if note is None else checked(Consent, {"given_at": now, "note": note})


def announce(person: "Person") -> None:
    assert person.face
    kinds = " and ".join(("depth", *person.face.pictures))
    say(f"Enrolled {person.name}: {counted(person.face.views, 'view')}, {kinds}.")

"""A door's home with a very large gallery: one simulated member among made-up people."""

import uuid
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

from facelatch.control.installed_networks import InstalledNetworks
from facelatch.doctor import crowd
from facelatch.doctor.timing import sample_template
from facelatch.gallery.person import CachedTemplate, FaceSummary, Person, StoredFace
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.model import Model
from facelatch.networks import Networks
from facelatch.recognizer import Recognizer

MEMBER = str(uuid.UUID(int=2**127, version=4))
_A_TRANSACTION = 1000


def build(folder: Path, people: int, networks: Networks) -> Home:
    """One that is already there is used again. It takes 27 KB of disk for each person, since it
    holds templates but no enrolments, which a door with its templates never reads."""
    home = Home(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    InstalledNetworks(folder).store(networks.files)
    recognizer = Recognizer(Model.load().with_networks(networks))
    member = sample_template(recognizer)
    others = crowd.Crowd(recognizer.model, [recognizer.model.unpack(member)], None)
    with home.locked(0), closing(Gallery.open(home)) as gallery:
        there = dict(gallery.search_keys(recognizer.template_version))
        wanted = [one for one in (MEMBER, *crowd.ids(people - 1)) if one not in there]
        for start in range(0, len(wanted), _A_TRANSACTION):
            with gallery.together():
                for one in wanted[start : start + _A_TRANSACTION]:
                    template = member if one == MEMBER else others.template(one)
                    enrol(gallery, one, recognizer.template_version, template)
    return home


def enrol(gallery: Gallery, person_id: str, version: str, template: bytes) -> None:
    now = datetime.now(timezone.utc).replace(microsecond=0)
    face = StoredFace(
        summary=FaceSummary(views=5, pictures=("infrared",), enrolled=now),
        enrolment=person_id.encode(),
        template=CachedTemplate(version=version, data=template),
    )
    gallery.save(Person(id=person_id, name=f"Person {person_id[:13]}", retained_from=now), face)

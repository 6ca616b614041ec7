"""Write the samples that the product makes: PYTHONPATH=tests python tests/formats/make_samples.py

Once a format is released its sample stays as it is, and a new version gets a new one beside it.
The face is simulated, and the keys guard nothing but these files.
"""

import gzip
import shutil
import tempfile
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

from django.db import connections

import hub_rig
from capture.test_realsense import record
from facelatch.control.recognition import Choice
from facelatch.door.access import Access
from facelatch.door.lockdown import remember_lockdown
from facelatch.door.osdp.key import KeyKeeper
from facelatch.face.enrolment import Enrolment
from facelatch.fleet.joining import join
from facelatch.fleet.membership import Membership
from facelatch.fleet.packing import pack, unpack
from facelatch.fleet.seal import Seal
from facelatch.gallery import backup as door_backup
from facelatch.gallery.person import FaceSummary, Person, StoredFace
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.messages.log import DecisionBody, EventBody
from facelatch.messages.sync import Page
from facelatch_hub import creation
from facelatch_hub.backups import backup as hub_backup
from facelatch_hub.credentials import faces
from facelatch_hub.doors import doors
from facelatch_hub.home import HubHome
from facelatch_hub.people import people

SAMPLES = Path(__file__).with_name("samples")
PASSPHRASE = "the samples' passphrase"
THEN = datetime(2027, 3, 1, 12, tzinfo=timezone.utc)


def make_hub(folder, enrolment):
    hub = creation.found(HubHome(folder), {"broker": {"url": "mqtts://hub.example"}})
    person = people.record_consent(hub_rig.ADMIN, hub_rig.add_person(card="12:345").id)
    faces.store(person, pack(enrolment, THEN))
    invitation = doors.add(hub_rig.ADMIN, "front")
    hub_backup.create(hub_rig.ADMIN, SAMPLES / "hub.backup", PASSPHRASE)
    connections.close_all()
    (SAMPLES / "hub.db.gz").write_bytes(gzip.compress(hub.home.database.read_bytes(), mtime=0))
    (SAMPLES / "invitation.json").write_text(invitation.model_dump_json())
    shutil.copyfile(folder / "hub.key", SAMPLES / "hub.key")
    return hub, invitation


def make_door(home, hub, invitation, enrolment):
    join(home, invitation)
    membership = Membership.read(home)
    person = Person(name="member-1", access=Access(card="12:345", hours=("mon-fri",)))
    summary = FaceSummary(views=1, pictures=("infrared",), enrolled=THEN)
    with closing(Gallery.open(home)) as gallery:
        gallery.save(person, StoredFace(summary=summary, enrolment=enrolment))
        door_backup.export(gallery, SAMPLES / "people.backup", PASSPHRASE)
    with closing(Journal.open(home, "front")) as journal:
        journal.append(EventBody(event="started"), THEN)
        grant = DecisionBody(outcome="match", person=person.name, reason="alike", granted=True)
        entry = journal.append(grant, THEN).model_dump_json()
    (SAMPLES / "log-entry.json").write_text(membership.seal.sign_entry(entry))
    page = Page(nonce="0" * 32, challenge="", position={}, policy={}, removals=[person.id])
    seal = Seal("front", membership.board, hub.keys.keyring, membership.keys.public)
    (SAMPLES / "envelope.json").write_text(seal.close(page, "to-door"))
    remember_lockdown(home, True)
    Choice(stranger_chance=1e-5).save(home)
    KeyKeeper(home).save(bytes(range(16)))
    (home.folder / "home.lock").unlink(missing_ok=True)


def make_recording(folder):
    recording = record(folder / "recording.db3", [600, 601, 602], rotation=90)
    (SAMPLES / "recording.db3.gz").write_bytes(gzip.compress(recording.read_bytes(), mtime=0))


if __name__ == "__main__":
    shutil.rmtree(SAMPLES / "door", ignore_errors=True)
    one_view = Enrolment(Enrolment.from_bytes(unpack(hub_rig.sample_face())).views[:1]).to_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        make_door(Home(SAMPLES / "door"), *make_hub(Path(scratch), one_view), one_view)
        make_recording(Path(scratch))

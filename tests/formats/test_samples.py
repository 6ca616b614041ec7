"""Files as this version wrote them. Every later version must still open them."""

import gzip
import shutil
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from django.db import connections
from pydantic import TypeAdapter

import hub_rig
from facelatch.capture.reader import read_capture
from facelatch.config import open_home, parse_config
from facelatch.control.recognition import Choice
from facelatch.door.lockdown import in_lockdown
from facelatch.door.osdp.key import KeyKeeper
from facelatch.face.enrolment import Enrolment
from facelatch.fleet.joining import read_invitation
from facelatch.fleet.membership import Membership
from facelatch.fleet.seal import Seal, read_envelope
from facelatch.gallery import backup
from facelatch.gallery.store import Gallery
from facelatch.link.journal import Journal
from facelatch.link.session import tls_context
from facelatch.messages.log import ENTRY
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_hub import boot, creation
from facelatch_hub.access import permissions
from facelatch_hub.accounts import accounts
from facelatch_hub.backups import database
from facelatch_hub.common import cards
from facelatch_hub.credentials import faces
from facelatch_hub.doors import doors
from facelatch_hub.home import HubHome
from facelatch_hub.keys import HubKeys
from facelatch_hub.models import Card, LostErasure, Person, Site, Token
from facelatch_hub.people import people
from facelatch_hub.stafflist import columns, headings, rows, table
from samples import sample

PASSPHRASE = "the samples' passphrase"


@pytest.fixture
def samples(tmp_path):
    """A copy, since opening a file may upgrade it."""
    yield shutil.copytree(Path(__file__).with_name("samples"), tmp_path / "samples")
    connections.close_all()


@pytest.fixture
def home(samples):
    return open_home(samples / "door")[0]


@pytest.fixture
def enrolment(home):
    with closing(Gallery.open(home)) as gallery:
        return gallery.enrolment(gallery.require("member-1").id)


def test_the_stored_enrolment_is_still_its_owner_s_alone(enrolment):
    recognizer = Recognizer(Model.load())
    recognizer.add("member-1", recognizer.make_template(Enrolment.from_bytes(enrolment)))
    assert recognizer.identify(sample("visits/member-1")).person_id == "member-1"
    assert recognizer.identify(sample("visits/stranger")).outcome == "unknown"


def test_a_door_s_backup_holds_what_its_gallery_does(samples, home, enrolment):
    with backup.opened(samples / "people.backup", PASSPHRASE) as saved:
        [(person, face)] = backup.contents(saved)
        assert saved.holder_of("12:345").id == person.id
    assert (person.access.card, person.access.hours) == ("12:345", ("mon-fri",))
    assert face.enrolment == enrolment


def test_a_journal_and_its_entry_as_published(samples, home):
    with closing(Journal.open(home, "front")) as journal:
        started, grant = journal.after(0, 10)
    assert (started.event, grant.person, grant.granted) == ("started", "member-1", True)
    door, keys = Membership.read(home), HubKeys.read(samples / "hub.key")
    seal = Seal(door.door, door.board, keys.keyring, door.keys.public)
    published = seal.verified_entry((samples / "log-entry.json").read_bytes())
    assert ENTRY.validate_json(published) == grant


def test_an_invitation_the_membership_that_it_made_and_a_message(samples, home):
    membership = Membership.read(home)
    assert membership.board == read_invitation(samples / "invitation.json").board
    envelope = read_envelope((samples / "envelope.json").read_bytes())
    page = membership.seal.open(envelope, "to-door", TypeAdapter(dict))
    assert (page["kind"], len(page["removals"])) == ("page", 1)


def test_a_door_s_small_files(samples):
    home, config = open_home(samples / "door")
    assert in_lockdown(home) and tls_context(config.mqtt).get_ca_certs()
    assert Choice.read(home, config).stranger_chance == 1e-5
    assert KeyKeeper(home).load(pairing=False).key == bytes(range(16)).hex()


def test_a_recording_from_a_camera_on_its_side(samples):
    pytest.importorskip("pyrealsense2", exc_type=ImportError)
    path = samples / "recording.db3"
    path.write_bytes(gzip.decompress((samples / "recording.db3.gz").read_bytes()))
    frames = list(read_capture(path))
    assert [frame.depth.max() for frame in frames] == [600, 601, 602]
    assert frames[0].lens.height > frames[0].lens.width


def test_a_config(samples, home):
    config = parse_config((samples / "config.toml").read_text(), home)
    assert (config.lock.release_s, config.inputs.exit.line, config.mqtt.port) == (4.5, 6, 8883)
    assert date(2027, 12, 25) in config.rules.holidays


def test_a_list_of_people(samples):
    found = table.read((samples / "people.csv").read_bytes(), headings.usual, None, None)
    read = rows.Reader(columns.settle(found, {}, []), None, date.min, str).read(found)
    assert [row.values["cards"] for row in read] == [["12:345"], ["45678"], []]
    assert (read[2].values["name"], read[2].values["enabled"]) == ("Exämple Pérson", False)


@pytest.mark.parametrize("source", ["database", "backup"])
def test_a_hub(samples, enrolment, source):
    if source == "database":
        (samples / "hub.db").write_bytes(gzip.decompress((samples / "hub.db.gz").read_bytes()))
        hub_rig.boot_again(boot.Hub.read(samples))
        database.prepare()
        assert boot.current().config.retention.face_days == 730
    else:
        home, file = HubHome(samples / "restored"), samples / "hub.backup"
        creation.restore(home, file, PASSPHRASE, "test", replace=False, database_url=None)
    stored = faces.opened(faces.packed(people.find("member-1").face))
    assert stored.to_bytes() == Enrolment.from_bytes(enrolment).to_bytes()
    assert [door.name for door in permissions.of_person(people.find("member-1"))] == ["front"]
    assert doors.get("front").board.id == read_invitation(samples / "invitation.json").board


@pytest.mark.parametrize("source", ["database", "backup", "backup over the database"])
def test_a_hub_of_0_2_0(samples, source):
    """After its backup it had a lost card, a leaver, an erasure, a lockdown and a demotion."""
    home, later = HubHome(samples / "hub-0.2.0"), "database" in source
    if later:
        home.database.write_bytes(gzip.decompress((home.folder / "hub.db.gz").read_bytes()))
    if "backup" in source:
        file = home.folder / "hub.backup"
        creation.restore(home, file, PASSPHRASE, "test", replace=True, database_url=None)
    hub_rig.boot_again(boot.Hub.read(home.folder))
    database.prepare()

    first, chief = people.find("member-1"), accounts.get("chief")
    assert (first.cards, {*first.lost_cards}) == (
        (("7",), {"12:345", "12:346"}) if later else (("7", "12:345"), {"12:346"})
    )
    assert cards.pin_of(first).check("1357") == "duress" and Site.objects.get().exact_cards
    assert Card.objects.get(number="1392146").format == "h10302"
    kept_out = not Person.objects.filter(name="member-3").exists() or LostErasure.objects.exists()
    restricted = [
        people.find("member-2").left,
        kept_out,
        doors.get("front").lockdown,
        chief.role == "viewer",
        chief.second_factor,
        not Token.objects.exists(),
    ]
    assert list(map(bool, restricted)) == [later] * len(restricted)

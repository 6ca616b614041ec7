import os
import random
import stat
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from facelatch import storage
from facelatch.config import Config
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.gallery_writer import GalleryWriter
from facelatch.door.access import Access
from facelatch.door.rules import Rules
from facelatch.gallery.person import CachedTemplate, FaceSummary, Person, StoredFace
from facelatch.gallery.store import SCHEMA, Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.storage import Database, StorageError

NOW = datetime(2027, 3, 1, tzinfo=timezone.utc)
PAGE_BYTES = 4096


def face(seed=0):
    noise = random.Random(seed)
    return StoredFace(
        summary=FaceSummary(views=1, pictures=(), enrolled=NOW),
        enrolment=noise.randbytes(200_000),
        template=CachedTemplate(version="a", data=noise.randbytes(50_000)),
    )


@pytest.fixture
def gallery(home):
    with closing(Gallery.open(home)) as opened:
        yield opened


def decrypted(home):
    """Every page of the file, free ones too, as someone with the key could read them."""
    import hashlib

    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    key, pages = bytes.fromhex(home.key()), home.gallery.read_bytes()
    plain = []
    for start in range(PAGE_BYTES, len(pages), PAGE_BYTES):
        body_bytes = PAGE_BYTES - 16 - hashlib.sha512().digest_size
        body, iv = pages[start:][:body_bytes], pages[start + body_bytes :][:16]
        plain.append(Cipher(algorithms.AES(key), modes.CBC(iv)).decryptor().update(body))
    return b"".join(plain)


def traces(stored, home):
    plain = decrypted(home)
    blobs = (stored.enrolment, stored.template.data)
    return sum(blob[at : at + 16] in plain for blob in blobs for at in range(0, len(blob), 1000))


def test_the_files_are_encrypted_and_their_owner_s_alone(tmp_path):
    home, stored = Home(tmp_path / "new"), face()
    usual = os.umask(0)
    try:
        with home.locked(0), closing(Gallery.open(home)) as gallery:
            gallery.save(Person(name="member-1"), stored)
            files = {path: path.read_bytes() for path in home.folder.iterdir()}
            modes = {stat.S_IMODE(path.stat().st_mode) for path in files}
    finally:
        os.umask(usual)
    assert modes == {0o600}
    assert stat.S_IMODE(home.folder.stat().st_mode) == 0o700
    for secret in (b"member-1", b"SQLite", stored.enrolment[5000:5016]):
        assert not any(secret in content for content in files.values())


@pytest.mark.parametrize("how", ["remove", "erase_face", "replace"])
def test_an_erased_face_is_gone_even_for_someone_with_the_key(home, gallery, how):
    person, stored = Person(name="member-1"), face()
    gallery.save(person, stored)
    gallery.scrub()
    assert traces(stored, home) > 200
    if how == "replace":
        gallery.save(person, face(seed=1).model_copy(update={"enrolment": b"small"}))
    else:
        getattr(gallery, how)(person.id)
    assert traces(stored, home) == 0
    assert home.gallery.with_suffix(".db-wal").stat().st_size == 0


def test_a_template_of_a_replaced_enrolment_is_not_cached(gallery):
    person = Person(name="member-1")
    gallery.save(person, face())
    revision = gallery.face_revisions()[person.id]
    gallery.save(person, face(seed=1))
    gallery.cache(person.id, revision, CachedTemplate(version="b", data=b"of the old face"))
    assert gallery.template(person.id, "b") is None
    assert gallery.template(person.id, "a") == face(seed=1).template.data


def test_a_change_decided_on_an_outdated_gallery_is_decided_again(home, later):
    ours, theirs = (later.enter_context(closing(GalleryClient(home, Config()))) for _ in range(2))
    seen = []

    def decide():
        seen.append(ours.gallery.size)
        if len(seen) == 1:
            theirs.save(lambda: (Person(name="member-2"), None))
        return Person(name="member-1"), None

    ours.save(decide)
    assert (seen, ours.gallery.size) == ([0, 1], 2)


def test_retention_erases_only_the_faces_past_their_limit(gallery):
    def enrolled(name, days_ago, **access):
        since = None if days_ago is None else NOW - timedelta(days_ago)
        person = Person(name=name, access=Access(**access), retained_from=since)
        gallery.save(person, face())
        return person

    lapsed = enrolled("lapsed", 31, card="1:1")
    enrolled("recent", 29)
    enrolled("own limit", 31, retention_days=60)
    enrolled("enrolled under a wrong clock", None)
    gallery.note_admission(enrolled("came in", 31).id, NOW - timedelta(1), trusted=True)
    long_ago = datetime(1970, 1, 2, tzinfo=timezone.utc)
    gallery.note_admission(enrolled("came in under a wrong clock", 31).id, long_ago, trusted=False)
    events = []
    gallery_writer = GalleryWriter(gallery, Journal.empty("door"), events.append)

    gallery_writer.enforce_retention(Rules(retention_days=30), NOW)
    assert [(event.event, event.person_id) for event in events] == [("face_erased", lapsed.id)]
    assert gallery.enrolment(lapsed.id) is None
    assert gallery.holder_of("1:1").id == lapsed.id

    gallery_writer.enforce_retention(Rules(retention_days=30), NOW + timedelta(30))
    assert gallery.face_revisions() == {}


def test_an_older_file_is_brought_up_to_date_and_a_newer_one_refused(home, tmp_path):
    with closing(Gallery.open(home)) as gallery:
        gallery.save(Person(name="member-1"))
    newer = tmp_path / "schema"
    newer.mkdir()
    for step in SCHEMA.iterdir():
        (newer / step.name).write_bytes(step.read_bytes())
    (newer / "999_notes.sql").write_text("ALTER TABLE people ADD note TEXT DEFAULT 'kept';")
    with closing(Database.open(home, home.gallery, newer)) as database:
        assert database.run("SELECT name, note FROM people") == [("member-1", "kept")]
    with pytest.raises(StorageError, match="newer facelatch"):
        Gallery.open(home)


def test_an_erasure_that_a_reader_holds_up_says_so(home, monkeypatch, later):
    monkeypatch.setattr(storage, "BUSY_WAIT_S", 0.1)
    gallery, person = later.enter_context(closing(Gallery.open(home))), Person(name="member-1")
    gallery.save(person, face())
    reader = later.enter_context(closing(Database.read(home, home.gallery, SCHEMA)))
    reader.run("BEGIN")
    reader.run("SELECT * FROM people")
    with pytest.raises(StorageError, match="holding"):
        gallery.remove(person.id)


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("storage.key", b'{"v": 1, "key": "' + b"ab" * 32 + b'"}', "key is wrong"),
        ("storage.key", b"\xff" * 32, "is damaged"),
        ("storage.key", None, "is missing"),
        ("gallery.db", b"", "empty"),
        ("gallery.db", b"\1" * 8192, "file is damaged"),
    ],
    ids=["another key", "damaged key", "no key", "emptied gallery", "damaged gallery"],
)
def test_a_wrong_key_or_a_damaged_gallery_is_never_taken_for_an_empty_one(
    home, facelatch, refusal, file, content, said
):
    facelatch("people", "add", "member-1")
    (home.folder / file).unlink()
    if content is not None:
        (home.folder / file).write_bytes(content)
    assert said in refusal("people", "list")
    assert said in refusal("people", "add", "member-2")


def test_the_key_can_be_kept_outside_the_home(home, facelatch, refusal, tmp_path):
    facelatch("people", "add", "member-1")
    home.key_file.rename(tmp_path / "elsewhere")
    home.config.write_text(f'[storage]\nkey_file = "{tmp_path}/elsewhere"')
    assert "member-1" in facelatch("people", "list").out

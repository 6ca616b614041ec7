"""`enroll`, `identify` and backups, with the shipped model and the demo's captures."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from facelatch.control.gallery_writer import GalleryWriter
from facelatch.demo import SAMPLES
from facelatch.door.rules import Rules
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.recognizer import Recognizer

COMMAND = Path(sys.executable).with_name("facelatch")
ENROLL, VISITS = SAMPLES / "enroll", SAMPLES / "visits"
KEYS = {"capture", "outcome", "person", "person_id", "reason", "score", "path", "ms", "conditions"}
PASSPHRASE = "it's long enough, and has a quote"


def who(facelatch, *names, options=()):
    lines = facelatch("identify", "--json", *options, *(VISITS / name for name in names)).lines
    return [line["person"] for line in lines]


def people(facelatch, *options):
    return json.loads(facelatch("people", "list", "--json", *options).out)


@pytest.fixture
def cut_off(tmp_path):
    """A capture whose last frame alone is damaged."""
    capture = shutil.copytree(ENROLL / "member-3", tmp_path / "cut-off")
    last = sorted((capture / "depth").iterdir())[-1]
    last.write_bytes(last.read_bytes()[:500])
    return capture


def test_identify_prints_the_agreed_keys_a_line_a_capture_in_order(members, facelatch):
    given = [f"{VISITS}/./{name}/" for name in ("member-2", "stranger", "member-1")]
    lines = facelatch("identify", *given, "--json").lines
    assert [set(line) for line in lines] == [KEYS] * 3
    assert [line["capture"] for line in lines] == given
    assert [line["outcome"] for line in lines] == ["match", "unknown", "match"]
    ids = {person["name"]: person["id"] for person in people(facelatch)}
    named = [(line["person"], line["person_id"]) for line in lines]
    assert named == [("member-2", ids["member-2"]), (None, None), ("member-1", ids["member-1"])]

    [explained] = facelatch("identify", given[0], "--json", "--explain").lines
    assert set(explained["candidates"][0]) == {"person", "score"}
    assert explained["candidates"][0]["person"] == "member-2"
    assert "match member-2" in facelatch("identify", given[0]).out


def test_an_empty_home_knows_nobody_and_stays_empty(home, facelatch):
    [line] = facelatch("identify", VISITS / "member-1", "--json").lines
    assert (line["outcome"], list(home.folder.iterdir())) == ("unknown", [])


def test_a_bad_capture_is_named_and_the_rest_are_still_identified(members, facelatch, cut_off):
    result = facelatch("identify", cut_off, VISITS / "member-1", "--json", ok=False)
    assert str(cut_off) in result.complaint
    assert [line["person"] for line in result.lines] == ["member-1"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["another", ENROLL / "member-1"], "already enrolled as member-1"),
        (["member-1", ENROLL / "member-1", "--namesake"], "already enrolled as member-1"),
        (["member-1", ENROLL / "member-2", "--replace"], "already enrolled as member-2"),
        (["member-1", ENROLL / "member-3"], "--add"),
        (["member-1", ENROLL / "member-3", "--add"], "does not match member-1"),
        (["member-3", ENROLL / "member-3", "--add"], "nobody is called member-3"),
        (["member-3", ENROLL / "absent"], "absent"),
        (["member-3", VISITS / "flat-photo"], ""),
        (["member-3", ENROLL / "member-3", "--add", "--replace"], "choose one"),
        (["member-3", "--each", ENROLL], "either"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_enrolment_is_refused_with_its_reason(members, refusal, words, said):
    assert said in refusal("enroll", *words)


def test_live_enrolment_says_when_there_is_no_camera(camera_sdk, refusal):
    assert "no depth camera" in refusal("enroll", "member-1")


def test_a_damaged_capture_or_model_changes_nothing(home, refusal, cut_off, tmp_path):
    assert str(cut_off) in refusal("enroll", "member-3", cut_off)
    (tmp_path / "a").symlink_to(ENROLL / "member-1")
    assert str(cut_off) in refusal("enroll", "--each", tmp_path)
    home.config.write_text(f'[recognition]\nmodel = "{cut_off}"')
    assert str(cut_off) in refusal("enroll", "member-1", ENROLL / "member-1")


def test_add_replace_and_namesake(members, facelatch):
    before = people(facelatch)[0]
    facelatch("enroll", "member-1", VISITS / "member-1", "--add")
    assert people(facelatch)[0]["face"]["views"] >= before["face"]["views"]
    assert who(facelatch, "member-1") == ["member-1"]
    facelatch("enroll", "member-1", ENROLL / "member-3", "--replace")
    assert people(facelatch)[0]["id"] == before["id"]
    assert who(facelatch, "member-1", "member-3") == [None, "member-1"]
    facelatch("enroll", "member-1", ENROLL / "member-1", "--namesake")
    assert [person["name"] for person in people(facelatch)] == ["member-1"] * 2 + ["member-2"]


def test_each_follows_links_goes_on_past_a_refusal_and_can_be_run_again(facelatch, tmp_path):
    folder = tmp_path / "captures"
    folder.mkdir()
    (folder / "notes.txt").touch()
    for name, member in [("a", "member-1"), ("b", "member-1"), ("李明", "member-2")]:
        (folder / name).symlink_to(ENROLL / member)
    assert "b was not enrolled" in facelatch("enroll", "--each", folder, ok=False).complaint
    (folder / "b").unlink()
    assert "a is already enrolled" in facelatch("enroll", "--each", folder).out
    assert who(facelatch, "member-1", "member-2") == ["a", "李明"]


def test_where_consent_is_required_nobody_is_enrolled_without_it(home, facelatch, refusal):
    home.config.write_text("[rules]\nrequire_consent = true")
    assert "--consent" in refusal("enroll", "member-1", ENROLL / "member-1")
    facelatch("enroll", "member-1", ENROLL / "member-1", "--consent", "form 7")
    assert people(facelatch)[0]["access"]["consent"]["note"] == "form 7"


def test_templates_are_rebuilt_for_a_new_version_once_and_never_otherwise(
    members, facelatch, monkeypatch
):
    made = []

    def make_template(recognizer, enrolment, real=Recognizer.make_template):
        made.append(enrolment)
        return real(recognizer, enrolment)

    monkeypatch.setattr(Recognizer, "make_template", make_template)
    assert (who(facelatch, "member-1"), len(made)) == (["member-1"], 0)
    with closing(Gallery.open(members)) as gallery:
        gallery._db.run("UPDATE signatures SET version = 'older', data = x'00'")
    for _ in range(2):
        assert (who(facelatch, "member-1"), len(made)) == (["member-1"], 2)


def test_commands_at_once_in_a_new_home_lose_nothing_and_enrol_no_face_twice(home, facelatch):
    home.folder.rmdir()
    commands = [
        ["enroll", "a", ENROLL / "member-1"],
        ["enroll", "b", ENROLL / "member-1"],
        ["enroll", "c", ENROLL / "member-2"],
        ["identify", VISITS / "stranger"],
    ]
    running = [subprocess.Popen([COMMAND, *words]) for words in commands]
    assert [process.wait() for process in running] in ([0, 2, 0, 0], [2, 0, 0, 0])
    assert who(facelatch, "member-1", "member-2") in (["a", "c"], ["b", "c"])


@pytest.fixture
def backup(members, facelatch, tmp_path, monkeypatch):
    monkeypatch.setenv("FACELATCH_PASSPHRASE", PASSPHRASE)
    facelatch("people", "add", "card-holder", "--card", "1:1")
    facelatch("people", "set", "member-1", "--hours", "mon-fri")
    facelatch("people", "export", tmp_path / "backup")
    return tmp_path / "backup"


def test_a_backup_is_encrypted_and_restores_on_a_new_board(backup, facelatch, tmp_path):
    saved, elsewhere = backup.read_bytes(), ("--home", tmp_path / "new board")
    assert b"member-1" not in saved
    assert "Imported 3 people" in facelatch("people", "import", backup, *elsewhere).out
    assert "3 already here" in facelatch("people", "import", backup, *elsewhere).out
    assert people(facelatch, *elsewhere) == people(facelatch)
    assert who(facelatch, "member-2", "stranger", options=elsewhere) == ["member-2", None]
    assert backup.read_bytes() == saved


def test_an_old_backup_s_faces_are_not_erased_as_unused(members, backup, facelatch, tmp_path):
    now, new = datetime.now(timezone.utc), Home(tmp_path / "new board")
    with closing(Gallery.open(members)) as gallery:
        gallery.note_admission(gallery.require("member-1").id, now - timedelta(40), trusted=True)
    facelatch("people", "export", backup, "--force")
    facelatch("people", "import", backup, "--home", new.folder)
    with closing(Gallery.open(new)) as gallery, closing(Journal.open(new, "door")) as journal:
        writer, rules = GalleryWriter(gallery, journal, print), Rules(retention_days=30)
        writer.enforce_retention(rules, now)
        assert gallery.require("member-1").face
        writer.enforce_retention(rules, now + timedelta(31))
        assert not gallery.require("member-1").face


def test_a_restore_does_not_double_a_face_enrolled_since(backup, facelatch):
    facelatch("people", "remove", "member-1", "--yes")
    facelatch("enroll", "anew", ENROLL / "member-1")
    refused = facelatch("people", "import", backup, "--add-erased", ok=False)
    assert "already enrolled as anew" in refused.complaint


@pytest.mark.parametrize("fault", ["passphrase", "cut off", "one bit", "empty"])
def test_a_backup_that_is_not_whole_restores_nothing(
    backup, facelatch, refusal, monkeypatch, fault
):
    for name in ("member-1", "member-2"):
        facelatch("people", "remove", name, "--yes")
    content = bytearray(backup.read_bytes())
    if fault == "passphrase":
        monkeypatch.setenv("FACELATCH_PASSPHRASE", PASSPHRASE.upper())
    elif fault == "one bit":
        content[-10_000] ^= 1
    else:
        del content[-5000 if fault == "cut off" else 0 :]
    backup.write_bytes(content)
    assert "does not open" in refusal("people", "import", backup)


def test_an_export_overwrites_nothing_and_takes_no_weak_passphrase(
    backup, members, refusal, monkeypatch
):
    assert "--force" in refusal("people", "export", backup)
    for store in members.stores:
        assert "cannot hold" in refusal("people", "export", store, "--force")
    monkeypatch.setenv("FACELATCH_PASSPHRASE", "short")
    assert "12 characters" in refusal("people", "export", backup, "--force")

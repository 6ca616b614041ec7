import json
import unicodedata

import pytest

from facelatch.demo import SAMPLES


def listed(facelatch):
    return {
        person["name"]: person for person in json.loads(facelatch("people", "list", "--json").out)
    }


@pytest.mark.parametrize(
    "name", ["李明", "مريم", "Zoë O'Neil", "[bold]x[/red]", ":smile:", "'; DROP TABLE people; --"]
)
def test_a_name_is_only_text(facelatch, name):
    facelatch("people", "add", name)
    assert name in facelatch("people", "list").out
    assert list(listed(facelatch)) == [name]
    facelatch("people", "remove", unicodedata.normalize("NFD", name), "--yes")
    assert listed(facelatch) == {}


@pytest.mark.parametrize(
    "name", ["", "  ", "a" * 129, "a\nb", "\x1b[2J", "a\u202eb", "a\udcff"], ids=ascii
)
def test_an_unprintable_name_is_refused(refusal, name):
    assert "name" in refusal("people", "add", name)


def test_rules_are_set_and_cleared_one_by_one(facelatch):
    facelatch("people", "add", "member-1", "--card", "012:00345")
    person_id = listed(facelatch)["member-1"]["id"]
    facelatch(
        *("people", "set", "member-1", "--hours", "mon-fri 08:00-18:00", "--hours", "sat"),
        *("--valid-until", "2027-12-31", "--consent", "form 12", "--retention-days", "90"),
    )
    facelatch("people", "set", person_id, "--rename", "member-2", "--valid-until", "none")
    person = listed(facelatch)["member-2"]
    access = person["access"]
    assert (person["id"], access["card"], access["valid_until"]) == (person_id, "12:345", None)
    assert access["hours"] == ["mon-fri 08:00-18:00", "sat"]
    assert (access["consent"]["note"], access["retention_days"]) == ("form 12", 90)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["set", "member-2", "--card", "1:1"], "already belongs to member-1"),
        (["set", "member-2", "--card", "abc"], "a card is a number"),
        (["set", "member-2", "--hours", "someday"], "not understood"),
        (["set", "member-2", "--hours", "mon-fri 9:00-5:00"], "ambiguous"),
        (["set", "member-2", "--valid-until", "0"], "not a date"),
        (
            ["set", "member-2", "--valid-from", "2028-01-01", "--valid-until", "2027-01-01"],
            "before",
        ),
        (["set", "member-2", "--retention-days", "0"], "retention_days"),
        (["set", "member-2"], "nothing to change"),
        (["add", "member-2"], "already here"),
        (["remove", "member-3", "--yes"], "nobody is called member-3"),
    ],
)
def test_a_bad_change_is_refused(facelatch, refusal, words, said):
    facelatch("people", "add", "member-1", "--card", "1:1")
    facelatch("people", "add", "member-2")
    assert said in refusal("people", *words)


def test_removal_asks_first(facelatch, refusal, monkeypatch, tmp_path):
    facelatch("people", "add", "member-1")
    (tmp_path / "answers").write_text("n\ny\n")
    with (tmp_path / "answers").open() as answers:
        monkeypatch.setattr("sys.stdin", answers)
        assert "--yes" in refusal("people", "remove", "member-1")
        facelatch("people", "remove", "member-1")
    assert listed(facelatch) == {}


def test_namesakes_are_told_apart_by_id(facelatch, refusal):
    facelatch("people", "add", "member-1")
    facelatch("people", "add", "member-2")
    second = listed(facelatch)["member-2"]["id"]
    facelatch("people", "set", second, "--rename", "member-1")
    assert second in refusal("people", "remove", "member-1", "--yes")
    assert second in facelatch("people", "list").out
    facelatch("people", "remove", second, "--yes")
    assert listed(facelatch)["member-1"]["id"] != second


def test_commands_for_a_running_door_say_when_there_is_none(refusal):
    assert "no door is running" in refusal("status")
    assert "no door is running" in refusal("hold-open", "5m")
    assert "90s" in refusal("hold-open", "5")


def test_erasing_a_face_withdraws_consent(home, facelatch, refusal):
    home.config.write_text("[rules]\nrequire_consent = true\n")
    capture = SAMPLES / "enroll" / "member-1"
    facelatch("enroll", "member-1", capture, "--consent", "form 7")
    facelatch("people", "remove", "member-1", "--face-only", "--yes")
    assert "form 7" not in facelatch("people", "show", "member-1").out
    assert "requires consent" in refusal("enroll", "member-1", capture)


@pytest.mark.parametrize("running", [True, False])
def test_a_removed_name_leaves_the_journal_and_was_never_in_the_log(
    start, facelatch, caplog, running
):
    caplog.set_level("INFO", "facelatch")
    door = start()
    door.visit("member-1"), door.visit("member-2")
    if not running:
        door.close()
    facelatch("people", "remove", "member-1", "--yes")
    assert [each.person for each in door.decisions()] == [None, "member-2"]
    assert door.decisions()[0].person_id == door.ids["member-1"]
    assert door.ids["member-1"] in caplog.text and "member-" not in caplog.text


def test_a_backup_brings_back_nobody_who_was_erased_here(members, facelatch, tmp_path, monkeypatch):
    def faces():
        listed = json.loads(facelatch("people", "list", "--json").out)
        return {each["name"]: bool(each["face"]) for each in listed}

    monkeypatch.setenv("FACELATCH_PASSPHRASE", "a passphrase for tests")
    facelatch("people", "export", backup := tmp_path / "people.backup")
    facelatch("people", "remove", "member-1", "--yes")
    facelatch("people", "remove", "member-2", "--face-only", "--yes")
    for file in members.folder.glob("gallery.db*"):
        file.unlink()
    assert "member-1 was erased" in facelatch("people", "import", backup).out
    assert faces() == {"member-2": False}
    facelatch("people", "import", backup, "--add-erased")
    assert faces() == {"member-1": True, "member-2": False}


def test_a_backup_does_not_undo_a_lost_card(facelatch, home, tmp_path, monkeypatch):
    monkeypatch.setenv("FACELATCH_PASSPHRASE", "a passphrase for tests")
    for name, card in (("careful", "21:1"), ("careless", "21:2")):
        facelatch("people", "add", name)
        facelatch("cards", "add", name, card)
    facelatch("people", "export", backup := tmp_path / "people.backup")
    facelatch("cards", "lost", "careless", "21:2")
    backup.touch()  # as a copy would be
    for file in home.folder.glob("gallery.db*"):
        file.unlink()
    assert "careless was changed" in facelatch("people", "import", backup).out
    listed = json.loads(facelatch("people", "list", "--json").out)
    assert [each["name"] for each in listed if each["access"]["enabled"]] == ["careful"]

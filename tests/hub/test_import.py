"""What importing a staff list does to the hub's people."""

from datetime import date
from pathlib import Path

import pytest

from facelatch_hub.access import groups, permissions, policy
from facelatch_hub.doors import doors
from facelatch_hub.errors import HubError, Invalid
from facelatch_hub.imports import importing
from facelatch_hub.models import AuditEntry, Card, Person
from facelatch_hub.people import people
from facelatch_hub.people.person_details import Details
from facelatch_hub.stafflist.marks import Unanswered
from hub_rig import ADMIN, OPERATOR, add_person

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "staff"
CLEAN = (
    "Employee number,Name,Groups,Card,Valid until\n"
    "007,Exämple Person,All doors,123:45678,2037-03-25\n"
    '8,"Person, Another",All doors;Lab,,\n'
)


def lines(text, **options):
    return importing.preview(OPERATOR, text.encode(), importing.Options(**options)).lines


def test_importing_again_updates_by_number_and_offers_to_disable_leavers(idle, database):
    doors.add(ADMIN, "front")
    groups.add(ADMIN, {"name": "Lab"})
    add_person("no number")
    assert importing.preview(OPERATOR, CLEAN.encode()).counts == {"add": 2}
    assert Person.objects.count() == 1
    importing.apply(OPERATOR, CLEAN.encode())
    assert importing.preview(OPERATOR, CLEAN.encode()).counts == {"unchanged": 2}
    first, leaver = people.find("007"), people.find("8")

    again = b"Employee number,Name,Card,Floor\n9,Newcomer,123:45678,1\n7,Renamed,55,2\n"
    plan = importing.apply(OPERATOR, again)
    assert [line.changes for line in plan.lines] == [[], ["name", "card"]]
    assert (plan.leavers, plan.ignored_columns) == ([leaver], ["Floor"])
    renamed = people.get(first.id)
    assert (renamed.name, renamed.employee_number) == ("Renamed", "007")
    assert renamed.valid_until and permissions.of_person(renamed) and permissions.of_person(leaver)
    importing.apply(OPERATOR, again, disable_leavers=True)
    assert not permissions.of_person(leaver) and people.find("no number").enabled


def test_each_faulty_row_is_named_and_stops_the_import_unless_skipped(idle):
    add_person("holder", card="1", employee_number="99")
    rows = "1,Sound,,\n2,,,\n3,Twin,,\n03,Other,,\n4,Thief,1,\n5,Lost,,Nowhere\n6,Odd,x,\n"
    data = f"Employee number,Name,Card,Groups\n{rows}".encode()
    errors = {line.line: line.error for line in importing.preview(OPERATOR, data).lines}
    causes = {3: "name", 4: "line 5", 5: "line 4", 6: "holder", 7: "Nowhere", 8: "card"}
    assert errors.pop(2) is None and all(causes[line] in error for line, error in errors.items())
    with pytest.raises(Invalid, match="line 3"):
        importing.apply(OPERATOR, data)
    with pytest.raises(Invalid, match="leavers"):
        importing.apply(OPERATOR, data, skip_errors=True, disable_leavers=True)
    assert Person.objects.count() == 1
    importing.apply(OPERATOR, data, skip_errors=True)
    assert [person.name for person in people.search()] == ["holder", "Sound"]


@pytest.mark.parametrize("respelt", ["01001", "1001.0", "1,001", "1.001", "1 001", "１００１"])
def test_a_respelt_employee_number_makes_no_second_person_and_no_leaver(idle, respelt):
    add_person(employee_number="1001")
    plan = importing.preview(OPERATOR, f"Employee number;Name\n{respelt};member-1\n".encode())
    assert ([line.outcome for line in plan.lines], plan.leavers) == (["unchanged"], [])


def test_a_card_that_cannot_move_holds_up_those_that_wait_for_it(idle):
    for number in (1, 2, 3):
        add_person(f"member-{number}", employee_number=str(number), card=str(number))
    rows = b"Employee number,Name,Card\n1,member-1,2\n2,member-2,3\n"
    assert [line.error for line in importing.preview(OPERATOR, rows).lines] == [
        f"that card already belongs to member-{number}" for number in (2, 3)
    ]


def test_the_offices_files_give_their_right_results(idle):
    if not SAMPLES.exists():
        pytest.skip("../shared/data/staff is missing")

    def read(name):
        return lines((SAMPLES / f"{name}.csv").read_text("utf-8"))

    def cards(name):
        return [list(line.details.cards) for line in read(name)]

    assert [line.details.enabled for line in read("status")] == [True, False]
    assert [line.details.valid_until for line in read("leaving-date")] == [None, date(2025, 1, 31)]
    one, two = (line.details for line in read("another-system"))
    assert (one.groups, one.enabled, two.enabled) == (("All doors",), True, False)
    assert [len(each) for each in cards("another-system") + cards("leaving-date")] == [2, 1, 1, 1]
    assert cards("facility-column") == [["123:4567"], ["124:4567"]]
    assert cards("card-spellings") == [["77:30211"], ["77:30212"], ["77:30213"]]
    office, *doubtful = read("hours-and-dates")
    assert office.details.hours == ("mon-fri 09:00-17:00",)
    assert ["ambiguous" in line.error for line in doubtful] == [True, True]
    assert [line.outcome for line in read("cut-off")] == ["add", "error"]
    assert "into a time" in read("card-as-time")[0].error
    for name, cause in [
        ("marked-names", r"Person Two \(Terminated\).*DISABLED - Person Three"),
        ("leavers-below", "LEAVERS"),
        ("two-headings", "two different lines of headings"),
    ]:
        with pytest.raises(Invalid, match=cause):
            read(name)


def test_a_mapping_and_its_values_are_remembered_until_forgotten(idle, command, tmp_path):
    doors.add(ADMIN, "front")
    text = "Číslo;Jméno;Útvar;Stav;Směna\n1;member-1;Sklad;platný;A\n2;member-2;Sklad;zrušen;B\n"
    (tmp_path / "staff.csv").write_bytes(text.encode("cp1250"))
    run = ("people", "import", "staff.csv", "--yes")
    assert "encoding" in command(*run, ok=False)
    run += ("--encoding", "windows-1250")
    assert '"Stav"' in command(*run, ok=False) and not Person.objects.exists()
    meanings = ("číslo=employee_number", "Jméno=name", "Útvar=groups", "Stav=status")
    values = ("Útvar:Sklad=All doors", "Stav:platný=on", "Stav:Zrušen=off")
    choices = [*(f"--map={each}" for each in meanings), *(f"--value={each}" for each in values)]
    command(*run, *choices, "--ignore", "Směna")
    assert [bool(permissions.of_person(people.find(number))) for number in "12"] == [True, False]

    (tmp_path / "staff.csv").write_bytes(text.replace("platný", "zrušen").encode("cp1250"))
    assert "access switched on: yes → no" in command(*run)
    (tmp_path / "staff.csv").write_bytes(text.replace("platný", "nový").encode("cp1250"))
    assert '"nový"' in command(*run, ok=False)
    assert "Stav" not in command("people", "mappings", "--forget", "stav")
    assert "no column stv" in command(*run, *choices, "--ignore=Stav", "--ignore=stv", ok=False)


def test_a_faulty_row_clears_nothing_but_still_puts_a_leaver_out(idle):
    for number in "123":
        add_person(f"member-{number}", employee_number=number, card=f"2:90{number}", hours=["mon"])
    text = (
        "Employee number,Name,Status,Last day,Card,Hours\n1,member-1,Terminated,,what,\n"
        "2,member-2,Active,2020-01-31,2:902,9-5\n3,member-3,Active,,2:90"
    )
    importing.apply(OPERATOR, text.encode(), skip_errors=True)
    kept = [Details.of(person) for person in people.search()]
    assert [(each.enabled, each.valid_until) for each in kept] == [
        (False, None),
        (True, date(2020, 1, 31)),
        (True, None),
    ]
    assert [(each.card, each.hours) for each in kept] == [(f"2:90{n}", ("mon",)) for n in "123"]


def test_what_widens_access_or_removes_a_card_is_set_apart(idle):
    doors.add(ADMIN, "front"), doors.add(ADMIN, "lab")
    policy.change_settings(ADMIN, None, {"mode": "card-and-face"})
    groups.change(ADMIN, "All doors", {"all_doors": False, "doors": ["front"]})
    groups.add(ADMIN, {"name": "Lab", "doors": ["lab"]})
    limits = {"valid_from": "2021-01-01", "valid_until": "2037-01-01", "hours": ["mon-fri 9-17"]}
    add_person(employee_number="1", card="2:3", **limits)
    for column, cell, caution in [
        ("Groups", "All doors;Lab", "another door"),
        ("Groups", "", None),
        ("Last day", "", "a later last day"),
        ("Last day", "2036-01-01", None),
        ("First day", "2020-01-01", "an earlier first day"),
        ("Hours", "", "more hours"),
        ("Hours", "Mon-Sat 9am-4pm", "more hours"),
        ("Hours", "Tuesday 9am-4pm", None),
        ("Card", "", "removes a card"),
        ("Card only", "yes", "card alone"),
    ]:
        [line] = lines(f"Employee number,Name,{column}\n1,member-1,{cell}\n")
        assert line.outcome == "update" and len(line.differences) == 1, (column, cell)
        assert [caution in each for each in line.cautions] == ([True] if caution else []), cell


def test_a_renamed_face_a_namesake_and_those_who_are_gone_are_pointed_out(idle):
    add_person("member-1", face="member-1", employee_number="1")
    add_person("member-2")
    people.erase(ADMIN, add_person("member-3", employee_number="3").id)
    people.leave(ADMIN, add_person("member-4", employee_number="4").id)
    rows = "1,other,All doors\n2,Member-2,\n03,member-3,All doors\n4,member-4,All doors\n"
    text = f"Employee number,Name,Groups\n{rows}"
    plan = importing.apply(OPERATOR, text.encode())
    for line, caution in zip(plan.lines, ["has a face", "namesake", "erased", "left"], strict=True):
        assert caution in line.cautions[0]
    assert [line.outcome for line in plan.lines] == ["update", "add", "skipped", "skipped"]
    assert not people.search("member-3") and not people.find("4").groups.exists()
    assert lines(text, add_erased=True)[2].outcome == "add"
    assert lines("Name,Groups\nmember-3,All doors\n")[0].outcome == "skipped"


def test_only_what_was_previewed_is_applied(idle, database):
    data = b"Employee number,Name\n1,member-1\n1,member-1\n"
    digest = importing.preview(OPERATOR, data).digest
    latecomer = add_person("member-2", employee_number="2")
    with pytest.raises(HubError, match="since the preview"):
        importing.apply(OPERATOR, data, previewed=digest, disable_leavers=True)
    assert list(Person.objects.filter(enabled=True)) == [latecomer]
    importing.apply(OPERATOR, data, previewed=importing.preview(OPERATOR, data).digest)
    recorded = AuditEntry.objects.count()
    assert importing.apply(OPERATOR, data).counts == {"unchanged": 1, "skipped": 1}
    assert AuditEntry.objects.count() == recorded


def test_without_numbers_people_are_found_by_card_and_name(idle):
    visitor = add_person("visitor")
    headings = "First Name,Last Name,Token,Is Barred\n"
    importing.apply(
        OPERATOR, f"{headings}A,Twin,1:1,0\nA,Twin,1:2,0\nB,One,1:3,0\nC,Two,,0\n".encode()
    )
    again = f"{headings}A,Twin,1:2,1\nA,Twin,1:1,0\nB,One,1:4,0\n"
    plan = importing.apply(OPERATOR, again.encode(), disable_leavers=True)
    assert [line.outcome for line in plan.lines] == ["update", "unchanged", "update"]
    off = [Details.of(person) for person in people.search().filter(enabled=False)]
    assert [(each.name, each.card) for each in off] == [("A Twin", "1:2"), ("C Two", None)]
    assert people.get(visitor.id).enabled
    assert "several people" in lines(f"{headings}A,Twin,,1\n")[0].error


def test_a_lost_card_in_the_file_stays_lost_and_is_given_to_nobody_else(idle):
    owner = add_person(employee_number="1", card="1:1")
    Card.objects.create(person=owner, number="1:2", status="lost")
    own, other = lines("Employee number,Name,Cards\n1,member-1,1:2;1:3\n2,member-2,65538\n")
    assert own.details.cards == ("1:3",) and "member-1" in other.error


def test_a_status_that_is_mapped_to_left_erases_face_and_cards(idle):
    person = add_person(face="member-1", employee_number="1", card="1:1")
    data = b"Employee number,Name,Card,Status\n1,member-1,1:1,Resigned\n2,member-2,,Resigned\n"
    importing.apply(OPERATOR, data)
    assert people.get(person.id).enrolled
    people.erase(ADMIN, people.find("2").id)
    options = importing.Options(choices=importing.choices_from([], [], ["Status:Resigned=left"]))
    assert "has left" in importing.apply(OPERATOR, data, options).lines[0].cautions[0]
    [person] = Person.objects.all()
    assert person.left and not (person.enrolled or person.cards)


def test_two_cards_that_a_door_with_one_format_would_confuse_are_not_both_given(new_rig):
    new_rig(cards={"formats": ["h10301", "raw32"]})
    add_person(card="1:1", employee_number="1")
    with pytest.raises(Invalid, match="belongs to member-1"):
        add_person("member-2", card="raw32 65537")

    def errors(*rows):
        return [line.error for line in lines("\n".join(["Employee number,Name,Card", *rows]))]

    assert errors("2,B,raw32 65537") == ["that card already belongs to member-1"]
    assert errors("2,B,1:2", "3,C,raw32 65538") == [None, "that card already belongs to B"]
    assert errors("2,B,raw32 65537", "1,member-1,1:5") == [None, None]
    assert errors("1,member-1,raw32 65537") == [None]
    assert all(errors("2,B,raw32 65537", "3,C,1:5", "1,member-1,1:5")[::2])


def test_a_mark_stops_any_import_and_then_switches_off_the_person_it_hides(idle, command, tmp_path):
    two = add_person("Person Two")
    (tmp_path / "staff.csv").write_text("Name,Groups\nPerson One,\nLEFT - Person Two,All doors\n")
    run = ("people", "import", "staff.csv", "--yes", "--skip-errors")
    assert "--mark 'left=off'" in command(*run, ok=False) and Person.objects.count() == 1
    assert "TEXT=ANSWER" in command(*run, "--mark", "left", ok=False)
    command(*run, "--mark", "left=off")
    assert not people.get(two.id).enabled and Person.objects.count() == 2


@pytest.mark.parametrize("cells", ["First day,Last day\n1,a,2037-02-01,", "Last day\n1,a,"])
def test_a_hire_whose_last_day_precedes_their_first_never_gets_in(idle, cells):
    hire = add_person("a", employee_number="1", valid_from="2037-02-01")
    text = f"Employee number,Name,{cells}2037-01-20\n"
    importing.apply(OPERATOR, text.encode(), skip_errors=True)
    assert not people.get(hire.id).enabled


def test_a_rehire_may_have_a_row_for_each_employment(idle):
    text = (
        "Employee number,Name,Status,First day,Last day\n"
        "1,a,Active,2024-06-01,\n1,a,Terminated,2019-01-01,2021-03-31\n"
    )
    plan = importing.apply(OPERATOR, text.encode())
    assert plan.counts == {"add": 1, "skipped": 1} and "line 2" in plan.repeats[0].skipped
    assert (people.find("1").enabled, people.find("1").valid_until) == (True, None)


def test_a_new_name_on_an_old_number_is_set_apart(idle):
    add_person("Person One", employee_number="1")
    assert "Person One" in lines("Employee number,Name\n1,Someone Else\n")[0].cautions[0]
    assert not lines('Employee number,Name\n1,"One, Person"\n')[0].cautions


def test_the_shell_gives_the_totals_first_and_cuts_long_lists(idle, command, tmp_path):
    rows = "".join(f"{n},member-{n}\n" for n in range(100))
    (tmp_path / "staff.csv").write_text(f"Employee number,Name\n{rows}")
    shown = command("people", "import", "staff.csv", "--preview")
    assert shown.startswith("100 to add") and "60 more" in shown and "member-99" not in shown
    assert "member-99" in command("people", "import", "staff.csv", "--preview", "--full")


def test_a_list_is_imported_behind_pgbouncer(new_rig, postgres):
    with postgres.pooled() as url:
        new_rig(database={"url": url})
        for outcome in ("add", "unchanged"):
            assert importing.apply(OPERATOR, b"Name\nmember-1\n").counts == {outcome: 1}


def test_only_a_list_s_own_people_can_be_its_leavers(idle, database, command, tmp_path):
    def imported(name, rows, **how):
        data, options = f"Employee number,Name\n{rows}".encode(), importing.Options(list_name=name)
        return [each.name for each in importing.apply(ADMIN, data, options, **how).leavers]

    add_person("by hand", employee_number="9")
    assert imported("Members", "m1,member\nm2,absent\n2,both") == []
    assert imported(None, "1,clerk\n2,both") == ["by hand"]
    assert imported("members", "m1,member\n2,both", disable_leavers=True) == ["absent"]
    assert Person.objects.get(enabled=False).name == "absent"
    with pytest.raises(Invalid, match="belongs to clerk, of the list Staff"):
        imported("Members", "1,newcomer")
    (tmp_path / "a.csv").write_text("Employee number,Name\nm1,member")
    told = " ".join(command("people", "import", "a.csv", "--list", "Members", "--preview").split())
    assert "1 leaver" in told and "not in the file, but on the list Staff" in told
    assert "Members" not in command("people", "lists", "--forget", "members")
    assert imported("Members", "m1,member") == []


@pytest.mark.parametrize(
    "name", ["Ann Lee (poistunut)", "RIP - Ann Lee", "†Ann Lee", "Ann [x] Lee"]
)
@pytest.mark.parametrize("number", ["", "7,"])
def test_an_aside_that_is_added_to_a_known_name_is_a_mark_in_any_language(idle, name, number):
    person = add_person("Ann Lee", employee_number="7" if number else None)
    data = f"{'Number,' * bool(number)}Name\n{number}{name}\n".encode()
    with pytest.raises(Unanswered, match="may speak of leaving") as asked:
        importing.preview(ADMIN, data)
    word = asked.value.marks[0].word
    assert (
        importing.preview(ADMIN, data, importing.Options(marks={word: "on"})).lines[0].name == name
    )
    importing.apply(ADMIN, data, importing.Options(marks={word: "off"}))
    assert list(Person.objects.values_list("pk", "name", "enabled")) == [
        (person.id, "Ann Lee", False)
    ]

"""People from a CSV, as spreadsheets save it."""

from datetime import date

import pytest

from facelatch_hub.errors import Invalid
from facelatch_hub.models import Person
from facelatch_hub.services import doors, groups, importing, people, spreadsheet
from hub_rig import ADMIN, OPERATOR, add_person

CLEAN = (
    "Employee number,Name,Groups,Card,Valid until\n"
    "007,Exämple Person,All doors,123:45678,2027-03-25\n"
    '8,"Person, Another",All doors;Lab,,\n'
)


def values(text, dates=None):
    return [row.error or row.values for row in spreadsheet.read(text.encode(), dates).rows]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=,\nStaff list,,,,\n,,,,\n" + CLEAN + ",,,,\n\n",
        CLEAN.replace(";", "|").replace(",", ";").replace("; Another", ", Another"),
        CLEAN.replace(",", "\t").replace("\t Another", ", Another"),
        CLEAN.replace("Employee number,Name", " EMPLOYEE_NO. , Full name"),
        CLEAN.replace("ä", "a\u0308").replace("le Person", "le\u00a0Person "),
        CLEAN.replace("007", '"=""007"""'),
        *(
            CLEAN.replace("2027-03-25", day)
            for day in ("25.03.2027", "3/25/27", "25-Mar-2027", "2027-03-25 00:00:00")
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert values(saved) == values(CLEAN)
    assert values(CLEAN)[0]["valid_until"] == date(2027, 3, 25)


def test_what_is_ambiguous_or_mangled_is_refused_by_row():
    either = CLEAN.replace("2027-03-25", "01/02/2027")
    assert "day or month first" in values(either)[0]
    assert values(either, "mdy")[0]["valid_until"] == date(2027, 1, 2)
    assert "lost digits" in values(CLEAN.replace("123:45678", "1.23457E+11"))[0]
    assert "more cells" in values(CLEAN.replace("Exämple Person", "Person, Exämple"))[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (b"", "headings"),
        (CLEAN.replace('Another"', "Another").encode(), "line 3"),
        (b"Employee number,Name,Card,Badge\n", "both mean card"),
        (b"x" * 10_000_001, "limit"),
        (b"Employee number,Name\n" + b"1,a\n" * 50_001, "limit"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    with pytest.raises(Invalid, match=cause):
        spreadsheet.read(data)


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
    assert renamed.valid_until and people.access(renamed) and people.access(leaver)
    importing.apply(OPERATOR, again, disable_leavers=True)
    assert not people.access(leaver) and people.find("no number").enabled


def test_each_faulty_row_is_named_and_stops_the_import_unless_skipped(idle):
    add_person("holder", card="1", employee_number="99")
    rows = "1,Sound,,\n2,,,\n3,Twin,,\n03,Twin,,\n4,Thief,1,\n5,Lost,,Nowhere\n6,Odd,x,\n"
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

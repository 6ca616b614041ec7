"""Reading staff lists as offices keep them."""

import io
import shutil
import subprocess
import zipfile
from datetime import date, datetime, time
from functools import partial

import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font

from facelatch.door.cards import parse_card
from facelatch_hub.errors import Invalid
from facelatch_hub.stafflist import columns, headings, marks, rows, table, workbook

TODAY = date(2027, 1, 1)
CLEAN = (
    "Employee number,Name,Groups,Card,Valid until\n"
    "007,Exämple Person,All doors,123:45678,2027-03-25\n"
    '8,"Person, Another",All doors;Lab,,\n'
)


def rows_of(data, dates=None, encoding=None, sheet=None, answers=None, choices=None):
    data = data.encode() if isinstance(data, str) else data
    found = table.read(data, headings.usual, encoding, sheet)
    settled = columns.settle(found, choices or {}, ["all doors", "lab", "retired staff"])
    card = partial(parse_card, formats=["h10301"])
    return rows.Reader(settled, dates, TODAY, card, answers or {}).read(found)


def read(*args, **options):
    return [row.error or row.values for row in rows_of(*args, **options)]


def let_in(data, **options):
    found = rows_of(data, **options)
    return [row.values["name"] for row in found if not (row.error or row.is_out(TODAY))]


def with_column(heading, *cells):
    listed = "".join(f'member-{n},"{cell}"\n' for n, cell in enumerate(cells))
    return read(f"Name,{heading}\n{listed}")


def book(*lines):
    made = openpyxl.Workbook()
    for line in lines:
        made.active.append(line)
    return made


def saved(made):
    made.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=,\nStaff list,,,,\n,,,,\n" + CLEAN + ",,,,\n\nTotal,2,,,\n",
        CLEAN.replace(";", "|").replace(",", ";").replace("; Another", ", Another"),
        CLEAN.replace(",", "\t").replace("\t Another", ", Another"),
        CLEAN.replace("Employee number,Name", " EMPLOYEE_NO. , Full name"),
        CLEAN.replace("Employee number", "Emp #").replace("Valid until", "Last day (dd/mm/yyyy)"),
        CLEAN.replace("Groups", "Department").replace("Lab,,", "Lab,n/a,NULL"),
        CLEAN.replace("Lab,,", "Lab,,0000-00-00"),
        CLEAN.replace("Lab,,", "Lab,,0000-00-00 00:00:00"),
        CLEAN.replace("Lab,,", "Lab,,00.00.0000"),
        CLEAN.replace("\n8,", "\nEMPLOYEE NUMBER,NAME,GROUPS,CARD,VALID UNTIL\n8,"),
        "Do not edit\nReport,Staff list\nPrinted,2026-12-31\n" + CLEAN,
        CLEAN.replace("ä", "a\u0308").replace("le Person", "le\u00a0Person "),
        CLEAN.replace("007", '"=""007"""'),
        CLEAN.replace("All doors;Lab", '"All doors\nLab"'),
        *(
            CLEAN.replace("2027-03-25", f'"{day}"')
            for day in (
                *("25.03.2027", "3/25/27", "25-Mar-27", "2027-03-25 00:00:00", "20270325"),
                *("Thursday, March 25th, 2027", "3/25/2027 11:59:59 PM", "2027年3月25日"),
            )
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert read(text) == read(CLEAN)
    assert read(CLEAN)[0]["valid_until"] == date(2027, 3, 25)


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(encoding):
    assert read(CLEAN.encode(encoding), encoding=encoding) == read(CLEAN)
    with pytest.raises(Invalid, match="name its encoding"):
        read(CLEAN.encode(encoding))


@pytest.mark.parametrize(
    ("heading", "cell", "cause"),
    [
        ("Last day", "01/02/2027", "day or month first"),
        ("Last day", "26-03-31", "day or year first (2031-03-26 or 2026-03-31)"),
        ("Last day", "46471", "day count"),
        ("Last day", "2027-03-25T17:00:00Z", "names a time zone"),
        ("Last day", "2027-03-25 17:00 pm", "no time such as"),
        ("Last day", "#N/A", "not a date"),
        ("Hours", "Mon-Fri 09:00-05:00", "ambiguous"),
        ("Card", "1.23457E+11", "lost digits"),
        ("Card", "45,678", "45678 or as 45:678"),
        ("Card", "21:15:00", "made into a time"),
        ("Card", "9:15:00 PM", "made into a time"),
        ("Card", "21-03-27", "or a date"),
        ("Card", "999:70000", "does not fit"),
    ],
)
def test_what_is_ambiguous_or_mangled_is_refused_by_row(heading, cell, cause):
    assert cause in with_column(heading, cell)[0]


@pytest.mark.parametrize(
    ("cell", "at"),
    [
        ("2027-03-25 17:00", time(17)),
        ("3/25/2027 5:30:10 PM", time(17, 30)),
        ("25.03.2027, 12:15 am", time(0, 15)),
        ("2027-03-25T00:00:00Z", None),
        ("2020-03-25T17:00:00Z", None),
    ],
)
def test_a_first_or_last_day_may_have_a_time(cell, at):
    assert with_column("First day", cell)[0].get("from_time") == at
    assert with_column("Membership ends", cell)[0].get("until_time") == at


ONE = "Name,Groups,Job title\nPerson One,Lab,\n"


@pytest.mark.parametrize(
    "name",
    [
        *("Person Two (left)", "Person Two - TERMINATED", "DISABLED - Person Two"),
        *("[Leaver] Person Two", "Person Two *resigned 3/2024*", "Person Two LEFT"),
        *("Person Two (old)", "ZZ - Person Two", "Person Two [TERM 2024]"),
        *("Person Two (de-activated)", "Person Two (term'd)"),
        *("Person Two Left", "zzLeft_Person Two", "Inactive: Person Two", "LEFT-Person Two"),
        *("Person Two (no longer here)", "Person Two do not use", "Person Two (gekündigt)"),
    ],
)
@pytest.mark.parametrize("group", ["Lab", ""])
def test_a_mark_in_a_name_is_asked_about_and_is_no_part_of_the_name(name, group):
    text = f"{ONE}{name},{group},\nPerson Three,Lab,\n"
    with pytest.raises(marks.Unanswered, match='line 3, under "Name"') as stop:
        read(text)
    [mark] = stop.value.marks
    _, two, three = read(text, answers={mark.word: "off"})
    assert (two["name"], two["enabled"]) == ("Person Two", False) and "enabled" not in three
    assert let_in(text, answers={name.casefold(): "on"}) == ["Person One", name, "Person Three"]


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("Name,Display name\nPerson One,One\nPerson Two,Two (Terminated)\n", (3,)),
        ("Staff no,Name\n1,Person One\n2 (left),Person Two\n", (3,)),
        ("Name,Card\nPerson One,1\nPerson Two,revoked\n", (3,)),
        ("Name,Reason for leaving\nPerson One,\nPerson Two,a@example.org\n", (3,)),
        (f"{ONE}Person Two,Lab,Nurse (left)\n", (3,)),
        ("Name,Notes\nPerson One,\nmember-2,no longer works here\n", (3,)),
        ("Name\nmember-2 (left)\nPerson One\n", (2,)),
        (f"{ONE}Person Two,Leavers,\n", (3,)),
        *(
            (f"{ONE}{divider}\nPerson Two,Lab,\nPerson Three,Lab,\n", (4, 5))
            for divider in (
                *("LEAVERS,,moved here by HR", "--- Former Staff ---,,", ",,Left in 2025"),
                *("Leavers,Leavers,Leavers", "LEAVERS - Moved By HR,,", "No longer with us"),
                *("Leavers,Lab,", "Ex-Employees,-,-", "Left - see HR,,"),
            )
        ),
        ("Name,Status\nPerson One,\n,Terminated\nPerson Two,\n", (4,)),
        ("Name,Groups\nLeavers,\nPerson Two,Lab\nCurrent staff,\nPerson One,Lab\n", (3,)),
        ("Name,Groups\nPerson Two,Lab\nAll the above have left,\nPerson One,Lab\n", (2,)),
    ],
)
def test_a_mark_in_any_cell_heading_or_divider_stands_over_the_right_rows(text, marked):
    with pytest.raises(marks.Unanswered) as stop:
        read(text)
    assert [mark.lines for mark in stop.value.marks] == [marked]
    assert let_in(text, answers={stop.value.marks[0].word: "off"}) == ["Person One"]


@pytest.mark.parametrize("place", ["title", "footer", "sheet", "comment"])
def test_a_mark_outside_the_rows_counts_too(place):
    title, footer = (
        ["Leavers 2026"] * (place == "title"),
        ["Total leavers: 1"] * (place == "footer"),
    )
    made = book(title, ["Name", "Groups"], ["Person Two", "Lab"], footer)
    if place == "sheet":
        made.active.title = "Leavers"
    if place == "comment":
        made.active["A3"].comment = Comment("One of the leavers", "HR")
    with pytest.raises(marks.Unanswered, match="eavers"):
        read(saved(made))
    assert let_in(saved(made), answers={"leavers": "off"}) == []
    assert let_in(saved(made), answers={"leavers": "on"}) == ["Person Two"]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Groups\nAnn Left,Lab\n",
        "First name,Last name\nMARIA,BAJA\n",
        "First name,Last name,Status\nPerson,One,Active\n",
        "Name,Groups,Hours\nPerson One,Retired staff,Mon-Fri 9am-5pm\n",
        "Name,Status,Job title\nPerson One,Active,\nPerson Two,Terminated,Nurse (left)\n",
        "Name,Last day\nPerson One,\nLeavers,\nPerson Two,2025-01-31\n",
    ],
)
def test_nothing_is_asked_of_words_that_are_understood_or_of_people_who_are_out(text):
    assert len(let_in(text)) == 1


def test_a_mark_in_a_column_that_the_user_left_out_still_counts():
    choices = {"jobtitle": columns.Choice("ignore")}
    text = f"{ONE}Person Two,Lab,Nurse (left)\n"
    with pytest.raises(marks.Unanswered, match=r"Nurse \(left\)"):
        rows_of(text, choices=choices)
    assert len(let_in(text, choices=choices, answers={"left": "off"})) == 1


@pytest.mark.parametrize(
    "mark",
    [
        "nicht mehr da",
        "démission",
        "despedida",
        "licenziato",
        "slutat",
        "Уволена",
        "已离职",
        "退職済",
    ],
)
def test_a_mark_in_another_language_counts(mark):
    text = f"{ONE}Person Two ({mark}),Lab,Nurse\n"
    with pytest.raises(marks.Unanswered):
        rows_of(text)
    two = rows_of(text, answers={f"person two ({mark.casefold()})": "off"})[1]
    assert two.values["name"] == "Person Two" and two.is_out(TODAY)


@pytest.mark.parametrize(
    ("cells", "admitted", "faulty"),
    [
        (",2027-02-01,2026-12-20,", False, True),
        ("Active,2027-02-01,2026-12-20,", False, True),
        (",2026-06-01,2024-01-31,", False, True),
        ("Terminated,2027-02-01,2026-12-20,", False, False),
        ("Active,2026-06-01,2024-01-31,", True, False),
        (",2020-01-01,2024-01-31,2026-06-01", True, False),
        (",2020-01-01,2026-09-30,2026-06-01", False, False),
    ],
)
def test_a_last_day_before_the_first_keeps_out_all_but_a_rehire(cells, admitted, faulty):
    [row] = rows_of(f"Name,Status,Hire date,Last day,Rehire date\na,{cells}\n")
    assert (not row.is_out(TODAY), bool(row.error), bool(row.cautions)) == (
        admitted,
        faulty,
        admitted,
    )


def test_the_order_of_a_date_can_be_given():
    text = "Name,Last day\nmember-1,26-03-31\n"
    assert [read(text, order)[0]["valid_until"].year for order in ("ymd", "dmy")] == [2026, 2031]


@pytest.mark.parametrize(
    ("heading", "stays", "goes"),
    [
        ("Employment Status", "Active", "Resigned"),
        ("Status", "", "Terminated"),
        ("Is Barred", "FALSE", "TRUE"),
        ("Disabled?", "", "y"),
        ("Access is switched on", "Yes", "No"),
        ("Aktiv", "ja", "nein"),
        *(
            (heading, "", "31.01.2025")
            for heading in ("Leaving date", "Last day", "Expiration date", "Left", "Contract end")
        ),
    ],
)
def test_the_usual_ways_to_mark_a_leaver_are_understood(heading, stays, goes):
    def is_out(values):
        return values.get("enabled") is False or values.get("valid_until") == date(2025, 1, 31)

    assert list(map(is_out, with_column(heading, stays, goes))) == [False, True]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Lähtöpäivä", ["", "31.1.2025"]),
        ("退職日", ["", "2025年1月31日"]),
        ("Fin", [f"{day} janv. 25" for day in range(1, 30)]),
        ("Until when", [45600 + day for day in range(30)]),
        ("Zwolniony", ["nie", "tak"]),
        ("Статус", ["работает"] * 40 + ["уволен"]),
        ("Flag", ["", "x"]),
        ("Code", [1, 3]),
        ("Status", ["Active", "On leave"]),
        ("Status", [1, 0]),
        ("Active", ["yes", ""]),
        ("Suspended", ["", "2030-01-31"]),
        ("Ends yymmdd", [250101 + day for day in range(28)]),
        ("Department", ["Sales", "Alumni"]),
    ],
)
def test_a_column_that_could_limit_access_stops_the_import_and_is_named(heading, cells):
    with pytest.raises(columns.Unsettled, match=f'"{heading}"'):
        with_column(heading, *cells)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Sähköposti", ["a@example.org", "b1990@example.org"]),
        ("Puhelin", ["+358 40 1234567", "040 7654321"]),
        ("Date of birth", ["1990-01-31", "1985-07-01"]),
        ("Job title", ["Nurse", "Nurse"]),
        ("Asset tag no.", [100100 + 7 * n for n in range(30)]),
        ("Unused", ["", ""]),
        ("Locker", [f"L{n}" for n in range(30)]),
    ],
)
def test_a_column_that_cannot_limit_access_is_left_out(heading, cells):
    assert with_column(heading, *cells) == [{"name": f"member-{n}"} for n in range(len(cells))]


def test_where_columns_disagree_the_narrowest_counts():
    text = "Name,Status,Barred,Expires,Leaving date\nmember-1,Active,yes,2030-01-01,2028-01-01\n"
    assert read(text) == [{"name": "member-1", "enabled": False, "valid_until": date(2028, 1, 1)}]


def test_cards_come_from_several_columns_and_a_facility_code():
    text = "Name,Site code,Card 1,Card 2\nmember-1,012,345,6; 7\nmember-2,12,,\nmember-3,12,9:9,\n"
    first, second, third = read(text)
    assert (first["cards"], second["cards"]) == (["12:345", "12:6", "12:7"], [])
    assert "facility code" in third


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "headings"),
        (CLEAN.replace('Another"', "Another"), "line 3"),
        (b"Employee number,Payroll no,Name\n1,2,a\n", "both mean employee_number"),
        (b"x" * 10_000_001, "limit"),
        (b"Employee number,Name\n" + b"1,a\n" * 50_001, "limit"),
        (b"Name,Notes\na," + b"@" * 130_000, "line 2 has a cell that is past the limit"),
        (b"Name,Status\na,Left\n\nName,Status,Last day\nb,Active,\n", "headings, 1 and 4"),
        (b"Name,Status,Card\na,Active,\nStatus,Name\nLeft,b\n", "headings, 1 and 3"),
        (b"Name\na\nName,Status\nb,Active\n", "headings, 1 and 3"),
        (b"2,b,Left\nStaff no,Name,Status\n1,a,Active\n", "line 1 looks like a person"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
    ],
    ids=range(12),
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)


def test_a_workbook_reads_as_its_csv_does():
    made = book(
        ["Staff list"],
        ["Employee number", "Name", "Groups", "Card", "Valid until"],
        ["007", "Exämple Person", "All doors", 8106606.0, datetime(2027, 3, 25)],
        [8, "Person, Another", "All doors\nLab"],
    )
    made.create_sheet("Read me", 0).append(["Exported", "monthly"])
    assert read(saved(made)) == read(CLEAN)
    made.create_sheet("Leavers").append(["Name"])
    with pytest.raises(Invalid, match="Sheet, Leavers"):
        read(saved(made))
    assert read(saved(made), sheet="Sheet") == read(CLEAN)


def test_a_workbook_hides_no_leaver_in_its_formatting():
    made = book(["Name", "Status"], ["a", "Left"], ["b"], ["c", "Active"], ["d", "=B2"])
    made.active.merge_cells("B2:B3")
    made.active["A4"].font = Font(strike=True)
    _, merged, struck, formula = read(saved(made))
    assert not merged["enabled"] and "struck through" in struck and "B5" in formula


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    data = saved(book(["Name"]))
    size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", size - 1)
    with pytest.raises(Invalid, match="limit"):
        read(data)


@pytest.mark.parametrize(
    "cells", [b"<c/></row><row>" * 2_000_001, b"<c/>" * 200_000, b"<c></c>" * 20_000], ids=range(3)
)
def test_a_workbook_of_endless_empty_cells_is_refused(cells):
    plain, data = zipfile.ZipFile(io.BytesIO(saved(book(["Name"], ["a"])))), io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as swollen:
        for name in plain.namelist():
            swollen.writestr(name, plain.read(name).replace(b"</row>", cells + b"</row>", 1))
    with pytest.raises(Invalid, match="limit on cells"):
        read(data.getvalue())


def test_what_libreoffice_saves_reads_as_what_was_typed(tmp_path):
    office = shutil.which("soffice") or pytest.skip("libreoffice is not installed")

    def saved_as(form, file):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        words = ["--headless", "--convert-to", form, "--outdir", tmp_path / "saved", file]
        subprocess.run([office, profile, *words], check=True, capture_output=True)
        return (tmp_path / "saved" / file.name).with_suffix("." + form.partition(":")[0])

    made = book(
        ["Staff list"],
        ["Employee number", "Name", "Groups", "Card", "Valid until"],
        ["007", "Exämple Person", '="All "&"doors"', 8106606, date(2027, 3, 25)],
        [8, "Person, Another", "All doors\nLab"],
        [9, "Person Nine", "Lab", time(21, 15)],
    )
    made.save(tmp_path / "staff.xlsx")
    as_workbook = saved_as("xlsx", tmp_path / "staff.xlsx")
    as_csv = saved_as("csv:Text - txt - csv (StarCalc):59,34,76", as_workbook)
    for file in (as_workbook, as_csv):
        *sound, spoilt = read(file.read_bytes())
        assert sound == read(CLEAN) and "made into a time" in spoilt

"""Reading staff lists as offices keep them."""

import io
import zipfile
from datetime import date, datetime
from functools import partial

import openpyxl
import pytest
from openpyxl.styles import Font

from facelatch.door.cards import parse_card
from facelatch_hub.errors import Invalid
from facelatch_hub.stafflist import columns, headings, rows, table, workbook

CLEAN = (
    "Employee number,Name,Groups,Card,Valid until\n"
    "007,Exämple Person,All doors,123:45678,2027-03-25\n"
    '8,"Person, Another",All doors;Lab,,\n'
)


def read(data, dates=None, encoding=None, sheet=None):
    data = data.encode() if isinstance(data, str) else data
    found = table.read(data, headings.usual, encoding, sheet)
    settled = columns.settle(found, {}, ["all doors", "lab"])
    reader = rows.Reader(settled, dates, date(2027, 1, 1), partial(parse_card, formats=["h10301"]))
    return [row.error or row.values for row in reader.read(found)]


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
        ("Last day", "2027-03-25 17:00", "time of day"),
        ("Last day", "#N/A", "not a date"),
        ("Hours", "Mon-Fri 09:00-05:00", "ambiguous"),
        ("Card", "1.23457E+11", "lost digits"),
        ("Card", "45,678", "45678 or as 45:678"),
        ("Card", "999:70000", "does not fit"),
    ],
)
def test_what_is_ambiguous_or_mangled_is_refused_by_row(heading, cell, cause):
    assert cause in with_column(heading, cell)[0]


@pytest.mark.parametrize("line", ["member-1 (left),Lab", "member-1 - TERMINATED,Lab", "Leavers,"])
def test_a_leaver_who_is_marked_among_the_names_is_not_passed_over(line):
    assert "leaving" in read(f"Name,Groups\n{line}\n")[0]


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
        ("Notes", ["", "no longer works here"]),
        ("Job title", ["Nurse", "Nurse (left)"]),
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
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
    ],
    ids=range(7),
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

"""Hours as people type them."""

import pytest

from facelatch.door.access import Access
from facelatch.door.hours import parse, refuse_ambiguous

OFFICE = [
    *("Monday-Friday 9am-5pm", "Mon to Fri, 9 a.m. – 5 p.m.", "M-F 9-5pm", "weekdays 9-17"),
    *("Mon.-Fri.: 9.00-17.00", "9am-5pm Mon-Fri", "Mo-Fr 0900-1700", "mon-fri 9h-17h"),
    *("Monday through Friday from 9:00 AM to 5:00 PM", "Mon-Fri (09:00:00 - 17:00:00)"),
]


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        *((text, ["mon-fri 09:00-17:00"]) for text in OFFICE),
        ("Tues & Thurs noon-midnight", ["tue,thu 12:00-24:00"]),
        ("Fridays 10pm-6am", ["fri 22:00-06:00"]),
        ("sat 12am-12pm", ["sat 00:00-12:00"]),
        ("sat 9-11pm", ["sat 21:00-23:00"]),
        ("sat 9am-5am", ["sat 09:00-05:00"]),
        ("sat 22:00-6:00", ["sat 22:00-6:00"]),
        ("24/7", ["daily"]),
        ("Weekends and public holidays, all day", ["sat,sun,holiday"]),
        ("Mon-Fri 8-12, 13-17", ["mon-fri 08:00-12:00", "mon-fri 13:00-17:00"]),
        ("Mon-Fri 9am-5pm, Sat 9am-1pm", ["mon-fri 09:00-17:00", "sat 09:00-13:00"]),
    ],
)
def test_typed_hours_become_spans_that_stay_as_they_are(text, spans):
    assert list(Access(hours=[text]).hours) == list(Access(hours=spans).hours) == spans
    refuse_ambiguous(spans)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f"Mon-Fri {t}", "ambiguous") for t in ("9:00-5:00", "9-5", "12:30-4:30", "2:00-10:00")),
        ("9am-5pm", "days"),
        ("Mon-Fri 9am-5pm, Sat", "without their times"),
        ("Mon-Fri except Wed", "'except'"),
        ("T-S 9am-5pm", "'t-s'"),
        ("mon 13pm-14pm", "two different times"),
        ("37.5", "not hours"),
    ],
)
def test_hours_in_doubt_are_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        refuse_ambiguous(Access(hours=[text]).hours)


def test_stored_hours_that_could_not_be_typed_keep_their_meaning():
    stored = Access.model_validate_json('{"hours": ["mon-fri 9:00-5:00", "sat 8:00-12:00"]}').hours
    assert stored == ("mon-fri 9:00-5:00", "sat 8:00-12:00")
    assert parse(stored[0]).end_min == 29 * 60
    refuse_ambiguous([*stored, "sun"], stored)

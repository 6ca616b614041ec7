"""Times of day and freezes."""

from datetime import date, datetime, time, timedelta, timezone

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError

from facelatch.door.access import Access
from facelatch.door.machine import DoorState
from facelatch.door.period import Period
from facelatch.door.rules import Rules
from facelatch.errors import FacelatchError
from facelatch.time_text import period_options

TODAY = date(2027, 3, 1)
_days = st.none() | st.dates(TODAY - timedelta(2), TODAY + timedelta(6))
_times = st.none() | st.sampled_from([time(0), time(9), time(18)])
MOMENTS = [datetime(2027, 3, 1) + timedelta(hours=hour) for hour in range(0, 9 * 24, 3)]


@st.composite
def periods(draw):
    first, last, frozen = draw(_days), draw(_days), draw(_days)
    thawed = frozen and frozen + timedelta(draw(st.integers(0, 2)))
    period = Period(first, last, first and draw(_times), last and draw(_times), frozen, thawed)
    assume(not period.fault())
    return period


def admitting(period):
    return {each for each in MOMENTS if period and not period.refusal(each)}


@pytest.mark.parametrize(
    ("local", "reason"),
    [
        ("03-01T13:59", "access begins on 2027-03-01 at 14:00"),
        ("03-01T14:00", "access granted"),
        ("03-03T00:00", "access is frozen until 2027-03-04"),
        ("03-04T23:59", "access is frozen until 2027-03-04"),
        ("03-05T00:00", "access granted"),
        ("03-09T09:29", "access granted"),
        ("03-09T09:30", "access ended on 2027-03-09 at 09:30"),
    ],
)
def test_a_door_keeps_to_them_by_its_own_zone(local, reason):
    keys = period_options("2027-03-01 14:00", "2027-03-09T9:30", "2027-03-03..2027-03-04")
    now = datetime.fromisoformat(f"2027-{local}+09:00").astimezone(timezone.utc)
    access = Access.model_validate_json(Access(**keys).model_dump_json())
    assert Rules(timezone="Asia/Tokyo").on_face("", access, DoorState(), now).reason == reason


def test_a_freeze_needs_a_trusted_clock_until_it_is_known_to_be_over():
    access = Access(frozen_from="2027-03-03", frozen_until="2027-03-04")
    for day, limited in ((5, True), (6, False)):
        assert access.as_of(datetime(2027, 3, day, tzinfo=timezone.utc)).time_limited == limited


@pytest.mark.parametrize(
    "options",
    [
        ("2027-03-01 25:00", None, None),
        ("2027-03-01 14:00+02:00", None, None),
        ("2027-03-01 14:00", "2027-03-01 14:00", None),
        (None, None, "2027-03-03"),
        (None, None, "2027-03-03..2027-03-02"),
    ],
)
def test_what_cannot_be_meant_is_refused(options):
    with pytest.raises((FacelatchError, ValidationError)):
        Access(**period_options(*options))


@given(periods(), periods())
def test_whole_days_and_a_narrowing_admit_no_more(one, other):
    assert admitting(one.in_whole_days()) <= admitting(one)
    assert admitting(one.narrowed(other, TODAY)) <= admitting(one) & admitting(other)
    assert one.narrowed(Period(), TODAY) == one

from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from facelatch.door.access import Access, Consent
from facelatch.door.cards import FORMATS, CardError
from facelatch.door.machine import DoorState
from facelatch.door.rules import Rules
from facelatch.gallery.person import Person

BERLIN = Rules(timezone="Europe/Berlin", holidays=["2027-05-06"])  # a Thursday
IDLE = DoorState(now_s=0)
PAUSED = DoorState(now_s=0, paused_until_s=30)
NOON = datetime(2027, 3, 1, 12, tzinfo=timezone.utc)


def reason(access, when, rules=BERLIN, door=IDLE):
    ruling = rules.on_face("ann", access, door, when and datetime.fromisoformat(when))
    return None if ruling.granted else ruling.reason


@pytest.mark.parametrize(
    ("hours", "when", "admitted"),
    [
        ("Mon–Fri 8:00 - 18:00", "2027-03-01T07:00+00:00", True),  # 08:00 in Berlin
        ("mon-fri 08:00-18:00", "2027-03-01T06:59+00:00", False),
        ("mon-fri 08:00-18:00", "2027-03-01T18:00+01:00", False),
        ("mon-fri 08:00-18:00", "2027-07-01T06:00+00:00", True),  # summer time
        ("mon-fri 08:00-18:00", "2027-03-06T12:00+01:00", False),
        ("fri-mon", "2027-03-07T23:59+01:00", True),
        ("fri-mon", "2027-03-02T00:00+01:00", False),
        ("fri 22:00-06:00", "2027-03-06T05:59+01:00", True),  # Saturday morning
        ("fri 22:00-06:00", "2027-03-05T05:59+01:00", False),  # Friday morning
        ("mon-fri", "2027-05-06T12:00+02:00", False),  # the holiday
        ("sat, holiday", "2027-05-06T12:00+02:00", True),
        ("daily 10:00-24:00", "2027-05-06T23:59+02:00", True),
        ("wed 22:00-06:00", "2027-05-06T03:00+02:00", True),  # a shift into the holiday
        ("thu 22:00-06:00", "2027-05-07T03:00+02:00", False),  # and one out of it
        ("sat 22:00-06:00", "2027-03-28T03:59+00:00", True),  # the short night
        ("sat 22:00-06:00", "2027-03-28T04:00+00:00", False),
        ("sun 02:00-03:00", "2027-10-31T00:30+00:00", True),  # the hour that comes twice
        ("sun 02:00-03:00", "2027-10-31T01:30+00:00", True),
    ],
)
def test_hours_follow_the_wall_clock_at_the_door(hours, when, admitted):
    assert (reason(Access(hours=[hours]), when) is None) == admitted


def test_validity_includes_both_of_its_days_in_the_doors_zone():
    access = Access(valid_from="2027-03-01", valid_until="2027-03-02")
    assert reason(access, "2027-02-28T22:59+00:00") == "access begins on 2027-03-01"
    assert reason(access, "2027-02-28T23:00+00:00") is None
    assert reason(access, "2027-03-02T22:59+00:00") is None
    assert reason(access, "2027-03-02T23:00+00:00") == "access ended on 2027-03-02"


def test_each_refusal_has_its_own_reason():
    now = NOON.isoformat()
    strict = Rules(require_consent=True)
    assert "disabled" in reason(Access(enabled=False), now)
    assert "outside" in reason(Access(hours=[]), now)
    assert "holiday" in reason(Access(hours=["thu"]), "2027-05-06T12:00+02:00")
    assert "lockdown" in reason(Access(), now, door=DoorState(lockdown=True))
    assert "paused" in reason(Access(), now, door=PAUSED)
    assert "consent" in reason(Access(), now, strict)
    assert reason(Access(consent=Consent(given_at=NOON)), now, strict) is None


@pytest.mark.parametrize(
    "limit", [{"hours": ["daily"]}, {"valid_from": "2027-01-01"}, {"valid_until": "2099-01-01"}]
)
def test_an_untrusted_clock_refuses_only_the_time_limited(limit):
    assert "clock is not trusted" in reason(Access(**limit), None)
    assert reason(Access(), None) is None


def test_a_first_day_that_is_known_to_have_come_needs_no_clock():
    assert reason(Access(valid_from="2020-01-01"), None) is None
    assert "not trusted" in reason(Access(valid_from="2020-01-01", hours=["daily"]), None)
    hired = Access(valid_from="2027-03-01")
    for seen, admitted in [
        (None, False),
        ("2027-03-01T23:00Z", False),
        ("2027-03-02T00:00Z", True),
    ]:
        person = Person(name="member-1", access=hired, retained_from=seen)
        assert (reason(person.access_at(None), None) is None) == admitted


def test_an_untrusted_clock_holds_nothing_open_and_erases_nothing():
    rules = Rules(hold_open=["daily"])
    assert rules.scheduled_open(NOON) and not rules.scheduled_open(None)
    assert not Rules().scheduled_open(NOON)
    assert not rules.face_expired(Access(), NOON - timedelta(9999), None)


@pytest.mark.parametrize(("access", "days"), [(Access(), 1095), (Access(retention_days=30), 30)])
def test_retention_counts_from_the_last_admission(access, days):
    assert not BERLIN.face_expired(access, NOON, NOON + timedelta(days, seconds=-1))
    assert BERLIN.face_expired(access, NOON, NOON + timedelta(days))


def test_a_card_admits_under_the_same_rules_even_in_a_pause_and_without_consent():
    rules = Rules(mode="face-or-card", require_consent=True)
    assert rules.on_card(Access(), PAUSED, NOON).granted
    assert rules.on_card(None, IDLE, NOON).reason == "unknown card"
    assert not rules.on_card(Access(valid_until="2020-01-01"), IDLE, NOON).granted
    assert not rules.on_card(Access(), DoorState(lockdown=True), NOON).granted
    assert not Rules(mode="face").on_card(Access(), IDLE, NOON).granted


def test_card_and_face_must_be_the_same_persons():
    rules = Rules(mode="card-and-face")
    card = rules.on_card(Access(), IDLE, NOON)
    assert card.needs_face and not card.granted
    assert not rules.on_card(Access(enabled=False), IDLE, NOON).needs_face
    assert rules.on_card(Access(card_only=True), IDLE, NOON).granted
    now = NOON.isoformat()
    assert "needs a card" in reason(Access(), now, rules)
    assert "not the card holder" in reason(Access(), now, rules, DoorState(card_holder="bob"))
    assert reason(Access(), now, rules, DoorState(card_holder="ann")) is None


def test_access_travels_as_json():
    access = Access(
        card=" 012:00345",
        valid_until=date(2028, 1, 1),
        hours=["MON - FRI  08:00-18:00"],
        consent=Consent(given_at=NOON, note="同意書"),
    )
    assert (access.card, access.hours) == ("12:345", ("mon-fri 08:00-18:00",))
    assert Access.model_validate_json(access.model_dump_json()) == access


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        *(
            (Access, {"hours": [text]})
            for text in ["", "someday", "mon 9-5", "mon,", "mon-holiday"]
        ),
        *((Access, {"hours": [f"mon {t}"]}) for t in ["08:00-08:00", "24:00-01:00", "8:00-25:00"]),
        *((Access, {"card": card}) for card in ["", "-1", "1:2:3", "１２", "9" * 5000]),
        (Access, {"valid_from": "2027-02-01", "valid_until": "2027-01-01"}),
        (Access, {"valid_untill": "2027-01-01"}),
        (Access, {"v": 2}),
        *((Rules, {"timezone": name}) for name in ["Mars/Base", "../etc/passwd", "", "Europe"]),
    ],
)
def test_nonsense_is_refused(model, keys):
    with pytest.raises(ValidationError):
        model(**keys)


def test_a_26_bit_card_has_the_standards_bits():
    assert FORMATS["h10301"].encode("1:1") == "1" + "00000001" + "0000000000000001" + "0"
    assert FORMATS["h10301"].encode("3:4096") == "1" + "00000011" + "0001000000000000" + "1"


@given(st.sampled_from(list(FORMATS.values())), st.data())
def test_a_card_survives_the_wire_and_parity_catches_any_flipped_bit(card_format, data):
    widths = [width for width in (card_format.facility_bits, card_format.number_bits) if width]
    card = ":".join(str(data.draw(st.integers(0, 2**width - 1))) for width in widths)
    bits = card_format.encode(card)
    assert card_format.decode(bits) == card
    if card_format.parity:
        at = data.draw(st.integers(0, len(bits) - 1))
        with pytest.raises(CardError, match="parity"):
            card_format.decode(bits[:at] + "10"[int(bits[at])] + bits[at + 1 :])


@pytest.mark.parametrize("card", ["256:1", "1:65536", "5"])
def test_a_card_is_never_cut_down_to_fit_and_so_become_anothers(card):
    with pytest.raises(CardError, match="255:65535"):
        FORMATS["h10301"].encode(card)

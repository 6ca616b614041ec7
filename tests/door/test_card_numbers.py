"""Card numbers as they are printed, and their bits."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from facelatch.door.cards import (
    FORMATS,
    CardError,
    CardSettings,
    decode,
    encode,
    parse_card,
    stored_forms,
)

SEVERAL = ["h10301", "h10306", "corporate1000", "h10304", "raw32", "raw56"]


@pytest.mark.parametrize(
    "printed",
    [
        *("21:15890", "021,15890", "21-15890", "21 15890", "21/15890", " 21 , 15890 "),
        *("21\u00a015890", "21–15890"),
        *("0x153E12", "153e12", "00153E12", "15:3E:12", "15 3e 12"),
        *("1392146", "0001392146", "H10301 1392146"),
    ],
)
def test_a_card_is_the_same_however_it_is_printed(printed):
    assert parse_card(printed, ["h10301"]) == "21:15890"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "none",
        "face",
        "21:",
        "1:2:3",
        "21:15:00",
        "21-03-15",
        "-5",
        "21.1589",
        "1,392,146",
        "1.39E+06",
        "9" * 99,
    ],
)
def test_what_is_no_card_is_refused(text):
    with pytest.raises(CardError, match="a card is a number"):
        parse_card(text, SEVERAL)


def test_a_number_that_fits_no_format_in_use_is_refused_with_their_limits():
    for card in ("999:70000", "256:1", "1:65536", "16777216"):
        with pytest.raises(CardError, match="h10301 ends at 255:65535"):
            parse_card(card, ["h10301"])
    with pytest.raises(CardError, match="raw32 ends at 4294967295"):
        parse_card("1:1", ["raw32"])
    assert parse_card("999:70000", ["h10301", "corporate1000"]) == "999:70000"


def test_a_number_with_two_readings_must_name_its_format():
    formats = ["h10301", "corporate1000", "raw32"]
    with pytest.raises(CardError, match=r"21:15890.*1:343570"):
        parse_card("1392146", formats)
    assert parse_card("corporate1000 1392146", formats) == "1:343570"
    assert parse_card("raw32 1392146", formats) == "1392146"
    assert parse_card("h10301 7", formats) == "0:7"
    assert parse_card("1392146", ["h10301", "h10306"]) == "21:15890"


def test_a_stored_number_stands_for_a_card_only_where_it_can_be_no_other():
    assert stored_forms("21:15890", ["h10301"]) == ["21:15890", "1392146"]
    assert stored_forms("1392146", ["h10301"]) == ["1392146", "21:15890"]
    assert stored_forms("0:77", ["h10301"]) == ["0:77", parse_card("77", ["h10301"])]
    assert stored_forms("21:15890", ["h10301", "raw32"]) == ["21:15890"]
    assert stored_forms("1392146", ["h10301", "raw32"]) == ["1392146"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 4095), st.integers(0, 2**20 - 1))
def test_corporate_1000_has_the_published_parity_masks(facility, number):
    frame = int(encode(f"{facility}:{number}", ["corporate1000"]), 2)
    assert frame >> 1 & 0xFFFFFFFF == facility << 20 | number
    assert (frame & 0x3B6DB6DB6).bit_count() % 2 == 0
    assert (frame & 0x36DB6DB6D).bit_count() % 2 == 1
    assert frame.bit_count() % 2 == 1


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from(SEVERAL), st.integers(0, 2**56), st.integers(0, 55))
def test_formats_are_told_apart_by_length_and_a_flipped_bit_is_noticed(name, value, at):
    layout = FORMATS[name]
    card = layout.card_of(value % 2 ** (layout.facility_bits + layout.number_bits))
    bits = encode(card, [name])
    assert decode(bits, SEVERAL) == card
    if layout.parity:
        at %= len(bits)
        with pytest.raises(CardError, match="parity"):
            decode(bits[:at] + "10"[int(bits[at])] + bits[at + 1 :], SEVERAL)


def test_two_formats_of_one_length_cannot_share_a_door():
    with pytest.raises(ValidationError, match="equally long"):
        CardSettings(formats=["h10304", "h10302"])

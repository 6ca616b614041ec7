from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from facelatch.link.journal import Journal
from facelatch.messages.log import DecisionBody, EventBody
from facelatch.spreadsheet import inert

NOW = datetime(2027, 3, 1, 12, tzinfo=timezone.utc)
YEAR = timedelta(365)
BULKY = EventBody(event="opened", detail="." * 3000)


@pytest.fixture
def journal(home):
    with closing(Journal.open(home, "front")) as opened:
        yield opened


def seqs(journal):
    return [entry.seq for entry in journal.between(None, None)]


def test_numbers_go_on_after_a_restart_and_a_new_journal_has_a_new_id(home):
    with closing(Journal.open(home, "front")) as first:
        first.append(BULKY, NOW)
        first.mark_sent(1)
        first.expire(NOW + 2 * YEAR, YEAR, keep_unsent=True)
    with closing(Journal.open(home, "front")) as again:
        assert (again.append(BULKY, NOW).seq, again.id, again.backlog) == (2, first.id, 1)
    home.journal.unlink()
    with closing(Journal.open(home, "front")) as new:
        assert new.id != first.id


def test_age_drops_no_unsent_entry_and_none_that_a_wrong_clock_made_look_old(journal):
    for age in (3 * YEAR, 2 * YEAR, timedelta(1), 50 * YEAR, timedelta(0)):
        journal.append(BULKY, NOW - age)
    journal.mark_sent(1)
    journal.expire(NOW, YEAR, keep_unsent=True)
    assert seqs(journal) == [2, 3, 4, 5]
    journal.mark_sent(5)
    journal.expire(NOW, YEAR, keep_unsent=True)
    assert seqs(journal) == [3, 4, 5]


def test_a_full_journal_drops_sent_entries_silently_and_records_a_gap_of_unsent_ones(journal):
    def fill():
        for _ in range(40):
            journal.append(BULKY, NOW)

    fill()
    journal.mark_sent(40)
    assert journal.shrink(NOW, 100_000, record_gap=True) is None
    assert 1 < seqs(journal)[0] < 40
    for _ in range(2):  # the second gap swallows the first one's record
        fill()
        gap = journal.shrink(NOW, 100_000, record_gap=True)
        assert (gap.first_seq, gap.last_seq + 1) == (41, seqs(journal)[0])
        assert journal.after(journal.last_seq - 1, 1)[0].gap == gap
    assert seqs(journal) == list(range(gap.last_seq + 1, journal.last_seq + 1))


@pytest.fixture
def history(home, journal):
    home.config.write_text('[rules]\ntimezone = "Asia/Tokyo"')

    def decision(outcome, reason, person=None, granted=False):
        return DecisionBody(outcome=outcome, reason=reason, person=person, granted=granted)

    bodies = [
        decision("match", "agreed", "=HYPERLINK(1)", granted=True),
        decision("match", "outside the permitted hours", "[red]member-2"),
        decision("retry", "too dark"),
        decision("unknown", "nobody is alike"),
        EventBody(event="forced_open"),
    ]
    for day, body in enumerate(bodies):
        journal.append(body, NOW + timedelta(day, hours=4))  # 01:00 of the next day in Tokyo


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ([], [1, 2, 3, 4, 5]),
        (["FORCED"], [5]),
        (["%"], []),
        (["--person", "[red]member-2"], [2]),
        (["--refused", "--limit", 2], [3, 4]),
        (["--since", "2027-03-03", "--until", "2027-03-04"], [2, 3]),
        (["--until", "2027-03-03 00:30"], [1]),
    ],
)
def test_events_searches_in_the_door_s_own_time(history, facelatch, words, found):
    assert [entry["seq"] for entry in facelatch("events", "--json", *words).lines] == found


def test_names_stay_text_in_a_terminal_and_in_a_spreadsheet(history, facelatch):
    assert "[red]member-2" in facelatch("events").out
    first = facelatch("events", "--csv").out.splitlines()[1]
    assert first.startswith("2027-03-02T01:00:00+09:00,1,")
    assert ",'=HYPERLINK(1)," in first


def test_the_summary_gives_refusal_and_retry_rates(history, facelatch):
    lines = [" ".join(line.split()) for line in facelatch("events", "--summary").out.splitlines()]
    assert {"Granted 1 25.0%", "Asked to retry 1 25.0%", "Refused 2 50.0%"} <= set(lines)
    assert "1 too dark" in lines


def test_events_in_an_empty_home_makes_nothing(home, facelatch, refusal):
    assert facelatch("events").out == "No entries.\n"
    assert "not a time" in refusal("events", "--since", "03/04/2027")
    assert not list(home.folder.iterdir())


@pytest.mark.parametrize("name", ["=1+1", " @SUM(1)", "＝1+1", "－1"])
def test_door_and_hub_keep_every_kind_of_formula_out_of_a_spreadsheet(name):
    assert (inert(name), inert(f"a{name}"), inert(-1)) == (f"'{name}", f"a{name}", -1)

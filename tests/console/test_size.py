"""With a year of events, each page asks no more often than with a handful, and scans none."""

import pytest

from large_site import addresses, cost, grow

EVENTS, PEOPLE, DOORS = 60_000, 200, 55


@pytest.mark.parametrize("hub", [{}, "postgresql"], indirect=True, ids=["sqlite", "postgresql"])
def test_no_page_or_report_costs_more_on_a_large_site(hub, client_of):
    pages, client = addresses(), client_of("administrator")
    few = {address: cost(client, address).queries for address in pages}
    grow(EVENTS, PEOPLE, DOORS)
    many = {address: cost(client, address) for address in pages}
    assert {key: (few[key], e.queries) for key, e in many.items() if e.queries > few[key]} == {}
    assert {key: each.scans for key, each in many.items() if each.scans} == {}
    assert {key: e.events_read for key, e in many.items() if e.events_read > EVENTS / 2} == {}
    assert max(few.values()) <= 32

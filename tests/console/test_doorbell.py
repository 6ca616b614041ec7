"""Reception sees a ring on whatever page is open, and lets the caller in."""

from contextlib import closing

from playwright.sync_api import expect

from bench_door import BenchDoor
from waiting import eventually


def test_a_ring_shows_on_any_page_until_the_door_is_unlocked(enter, hub):
    home = hub.joined_home("front", allow_unlock=True)
    with closing(BenchDoor(home, running=True)) as door:
        page = enter("operator")
        hub.in_step()
        page.goto("/people/add")
        door.work("bell")
        notice = page.get_by_text("Someone is ringing at front")
        expect(notice).to_be_visible()
        assert page.title().startswith("Ringing")
        page.get_by_role("link", name="Unlock front").click()
        page.get_by_role("dialog").get_by_role("button", name="Unlock").click()
        eventually(lambda: door.releases == 1)
        eventually(lambda: "ringing" not in page.request.get("/ringing").text())
        expect(notice).to_be_hidden()

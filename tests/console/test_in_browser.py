"""What only a browser can show: scripts, layout, focus, and text that stays text."""

import csv
import io
from contextlib import closing

import trustme
from playwright.sync_api import expect

from broker import free_port
from console_site import add_event, furnish
from facelatch_hub.access import groups
from facelatch_hub.accounts import accounts
from facelatch_hub.console import one_time
from facelatch_hub.models import Command, Door, Group, Person
from facelatch_hub.people import people
from hub_rig import ADMIN, Rig, add_person

HOSTILE = """=HYPERLINK("x")"'></title><img src=x onerror=alert(1)>{{7}}""" + "W" * 60
NOT_PAGES = {"ringing", "export-person", "export-events", "face", "confirm", "cancel", "log-out"}
UNLABELLED = """() => [...document.querySelectorAll("input:not([type=hidden], [hidden]), select")]
    .filter((field) => !field.labels.length && !field.ariaLabel).map((field) => field.name)"""
BROKEN_WORDS = """() => {
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const range = document.createRange(), broken = [];
    for (let text; (text = texts.nextNode()); ) {
        if (text.parentElement.closest(".unseen, pre, code")) continue;
        for (const word of text.data.matchAll(/[a-z]+/gi)) {
            range.setStart(text, word.index), range.setEnd(text, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""


def test_hostile_names_stay_text_and_every_page_fits_a_phone(enter):
    addresses, page = furnish(HOSTILE), enter("administrator")
    shown_on, too_wide = set(), set()
    page.set_viewport_size({"width": 340, "height": 700})

    def check(name):
        assert page.locator("img[src=x]").count() == 0, name
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            too_wide.add(name)
        assert page.evaluate(UNLABELLED) == [], name
        assert [word for word in page.evaluate(BROKEN_WORDS) if word not in HOSTILE] == [], name
        if HOSTILE in page.inner_text("main"):
            shown_on.add(name)

    addresses["events"] += "?since=2020-01-01T00:00"
    for name in sorted(addresses.keys() - NOT_PAGES):
        assert page.goto(addresses[name]).ok, name
        check(name)
    page.goto("/people/import")
    sheet = io.StringIO()
    csv.writer(sheet).writerows([["Employee number", "Name", HOSTILE], ["7", HOSTILE, ""]])
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": sheet.getvalue().encode()}
    page.get_by_label("Staff list").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("To add")).to_be_visible()
    check("preview")
    assert not too_wide
    assert shown_on >= {"doors", "door", "people", "person", "groups", "events", "audit", "preview"}

    page.goto("/events")
    page.get_by_label("Outcome").select_option("Admitted")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export as CSV").click()
    [row] = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert row["person"] == f"'{HOSTILE}"


def test_a_viewer_is_offered_no_way_to_change_anything(enter, hub):
    addresses, page = furnish(), enter("viewer")
    hub.door("lab", allow_unlock=True)
    for address in ("/", "/doors/lab", "/people", addresses["person"], "/groups", "/events"):
        page.goto(address)
        assert page.locator("main form[method=post]").count() == 0
        links = page.eval_on_selector_all("a[href^='/']", "all => all.map((each) => each.href)")
        assert links and [link for link in set(links) if not page.request.get(link).ok] == []
    assert page.goto("/doors/lab/unlock").status == 403
    expect(page.get_by_text("Your account cannot do this")).to_be_visible()


def test_the_fleet_updates_in_place_with_trouble_first_and_says_when_it_cannot(enter, hub):
    doors, page = {name: hub.door(name) for name in ("front", "yard")}, enter("operator")
    page.goto("/")
    names = page.locator("#doors h2")
    expect(names).to_have_text(["front", "yard"])
    page.get_by_role("link", name="yard").focus()
    doors["yard"].alarms["camera"] = "it is unplugged"
    add_event(person=add_person())
    expect(names).to_have_text(["yard", "front"])
    expect(page.get_by_text("Camera not working")).to_be_visible()
    expect(page.locator("#latest")).to_contain_text("member-1")
    assert page.evaluate("document.activeElement.textContent") == "yard"

    page.context.set_offline(True)
    expect(page.get_by_text("The hub is not answering")).to_be_visible()
    accounts.change(ADMIN, "operator", active=False)
    page.context.set_offline(False)
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()


def test_a_command_by_keyboard_is_asked_about_and_enter_alone_never_agrees(enter, hub):
    door, page = hub.door("front", allow_unlock=True), enter("operator")
    page.goto("/doors/front")
    unlock = page.get_by_role("link", name="Unlock", exact=True)
    for key in ("Enter", "Escape"):
        unlock.press("Enter")
        expect(page.get_by_role("dialog", name="Unlock front?")).to_be_visible()
        page.keyboard.press(key)
        expect(page.locator("dialog")).to_have_count(0)
        expect(unlock).to_be_focused()
    assert not Command.objects.exists() and not Door.objects.get().lockdown

    unlock.press("Enter")
    expect(page.get_by_role("link", name="Cancel")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The door unlocked")).to_be_visible()
    assert door.released == [None]


def test_logging_in_over_the_hubs_own_tls(browser, tmp_path):
    pem = tmp_path / "web.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    web = {"port": free_port(), "cert_file": str(pem), "key_file": str(pem)}
    with (
        closing(Rig.new(tmp_path, web=web)) as rig,
        closing(browser.new_page(ignore_https_errors=True)) as page,
    ):
        account = accounts.add(ADMIN, "viewer", "viewer", None)
        page.goto(rig.serve(web=True).hub.config.web.url + one_time.path_for(account))
        for field in page.get_by_label("New password").all():
            field.fill("a few plain words")
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_text("No doors yet")).to_be_visible()
        assert {cookie["secure"] for cookie in page.context.cookies()} == {True}


def test_the_hours_editor_adds_removes_and_draws_rows(enter):
    page = enter("administrator")
    page.goto("/groups/add")
    page.get_by_label("Name").fill("Night shift")
    page.get_by_label("Only in these hours").check()
    for day in ("Wed", "Sun"):
        page.get_by_role("button", name="Add more hours").click()
        page.get_by_label(day).last.check()
    page.get_by_label("From").last.fill("22:00")
    page.get_by_label("Until").last.fill("06:00")
    for width in (1280, 900, 360):  # room for AM or PM, and for the clock beside it
        page.set_viewport_size({"width": width, "height": 700})
        assert page.get_by_label("Until").last.bounding_box()["width"] >= 122, width
    page.get_by_label("Remove these hours").first.click()
    drawn = page.eval_on_selector_all(".week i", "all => all.map((i) => i.parentNode.dataset.day)")
    assert drawn == ["mon", "wed", "sun"]
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Sun 22:00–06:00")).to_be_visible()
    assert Group.objects.get(name="Night shift").hours == ["wed", "sun 22:00-06:00"]


def test_an_erasure_waits_for_a_door_that_is_away(enter, hub):
    person, home = add_person(card="1"), hub.joined_home("front")
    away, page = hub.start(home), enter("operator")
    hub.in_step()
    away.close()
    people.erase(ADMIN, person.pk)
    page.goto("/people")
    page.get_by_role("link", name="See which").click()
    page.get_by_role("link", name="Someone since erased").click()
    expect(page.get_by_text("Waiting for 1 door")).to_be_visible()
    hub.start(home)
    expect(page.get_by_text("Every door in service has confirmed")).to_be_visible()
    assert not Person.objects.exists()


def test_a_half_typed_time_out_of_sight_does_not_stop_a_save(enter):
    page = enter("operator")
    page.goto("/people/add")
    page.get_by_label("Name", exact=True).fill("member-1")
    page.get_by_label("Only in these hours").check()
    page.get_by_label("From", exact=True).press("Backspace")
    page.get_by_label("As their groups allow").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("member-1 is added")).to_be_visible()


def test_a_lost_connection_keeps_the_page_and_what_was_typed(enter):
    page = enter("operator")
    page.goto("/people/add")
    page.get_by_label("Name", exact=True).fill("member-1")
    page.context.set_offline(True)
    expect(page.get_by_text("The hub is not answering")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Events").click()
    page.context.set_offline(False)
    expect(page.get_by_text("The hub is not answering")).to_be_hidden()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("member-1 is added")).to_be_visible()


def test_back_shows_the_hours_that_are_stored(enter):
    group = groups.add(ADMIN, {"name": "Lab", "hours": ["mon 08:00-09:00", "sat 10:00-11:00"]})
    page = enter("administrator")
    page.goto(f"/groups/{group.pk}")
    page.get_by_role("button", name="Remove these hours").first.click()
    page.get_by_label("From").fill("07:00")
    page.goto("/people")
    page.go_back()
    assert [each.input_value() for each in page.get_by_label("From").all()] == ["08:00", "10:00"]


def test_a_period_keeps_the_filters_that_were_only_typed(enter):
    page = enter("viewer")
    page.goto("/events")
    page.get_by_label("Outcome").select_option("Admitted")
    page.get_by_role("link", name="Yesterday").click()
    page.wait_for_url("**since=**")
    expect(page.get_by_label("Outcome")).to_have_value("admitted")


def test_a_downloaded_backup_is_confirmed_and_leaves_an_empty_form(enter):
    page = enter("administrator", "a few plain words")
    page.goto("/site/backup")
    for field in page.locator("[type=password]").all():
        field.fill("a few plain words")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a backup").click()
    expect(page.get_by_text("is in your browser's downloads")).to_be_visible()
    expect(page.get_by_text("By administrator")).to_be_visible()
    expect(page.get_by_label("Your password")).to_be_empty()
    assert download.value.path().stat().st_size

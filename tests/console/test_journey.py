"""A working day in Chromium, against the hub, its own Mosquitto with TLS, and two real daemons."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from hub_rig import ADMIN  # isort: skip (it boots Django)

from console_site import visit
from facelatch.demo import SAMPLES
from facelatch.fleet.joining import read_invitation
from facelatch_hub.accounts import accounts
from facelatch_hub.console.portrait import TURNS_DEG
from facelatch_hub.demo.door import simulated_door
from facelatch_hub.models import AuditEntry, Person
from waiting import eventually

PASSWORD = "a few plain words"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def agree(page, link, button):
    page.wait_for_load_state()
    follow(page, link)
    press(page, button)


def scan(page, door, name):
    page.goto("/people")
    follow(page, "Add a person")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("All doors").check()
    press(page, "Save")
    follow(page, "Enrol their face")
    page.get_by_label("they agree").check()
    page.get_by_label("front").check()
    press(page, "Start the scan")
    expect(page.get_by_text("Stand before the camera")).to_be_visible()
    door.stage.show(SAMPLES / "enroll" / name)
    expect(page.get_by_text("5 of 5 views")).to_be_visible()
    door.stage.show(None)


def test_add_a_door_enrol_admit_erase_and_refuse(page, hub, tmp_path):
    accounts.add(ADMIN, "manager", "administrator", PASSWORD)
    page.goto("/")
    page.get_by_label("Account").fill("manager")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Log in")
    expect(page.get_by_text("No doors yet")).to_be_visible()

    follow(page, "Add a door")
    page.get_by_label("Short name").fill("front")
    press(page, "Continue")
    with page.expect_response("**/joining"):  # the file outlasts the page's refreshing
        expect(page.get_by_text("Waiting for front")).to_be_visible()
    with page.expect_download() as download:
        follow(page, "Download front.join")
    download.value.save_as(tmp_path / "front.join")
    home = hub.joined_home("front", read_invitation(tmp_path / "front.join"))

    with simulated_door(home) as front, simulated_door(hub.joined_home("lab")) as lab:
        expect(page.get_by_text("front has joined")).to_be_visible()
        page.goto("/")
        expect(page.get_by_text("Locked", exact=True)).to_have_count(2)

        scan(page, front, "member-3")
        face = page.get_by_alt_text("scanned face")
        png = page.request.get(face.get_attribute("src"))
        frames = np.hsplit(np.asarray(Image.open(io.BytesIO(png.body()))), len(TURNS_DEG))
        assert "no-store" in png.headers["cache-control"]
        assert all(0.3 < (frame[..., 3] > 128).mean() < 0.8 for frame in frames)
        assert np.abs(frames[0].astype(int) - frames[-1]).mean() > 10
        page.get_by_label("Turn the face").press("End")
        expect(face).to_have_css("object-position", "100% 50%")
        press(page, "Confirm")
        expect(page.get_by_text("member-3 is enrolled")).to_be_visible()
        their_page = page.url

        hub.in_step("lab")
        page.goto("/events?door=lab")
        visit(lab, "lab", "member-3")
        theirs = page.get_by_role("listitem").filter(has_text="member-3")
        expect(theirs.first).to_contain_text("Admitted")
        eventually(lambda: lab.lock.history[:3] == [False, True, False])

        page.goto(their_page)
        agree(page, "Erase this person", "Erase")
        expect(page.get_by_text("Every door in service has confirmed")).to_be_visible()
        expect(page.get_by_text("Confirmed", exact=True)).to_have_count(2)
        page.goto("/events?door=lab&outcome=visits")
        released = lab.lock.history.count(True)
        visit(lab, "lab", "member-3")
        newest = page.locator("#events li").first
        expect(newest).to_contain_text("Refused. Nobody allowed through this door has a face")
        assert "member-3" not in page.content() and lab.lock.history.count(True) == released

        page.goto("/doors/lab")
        agree(page, "Unlock", "Unlock")
        expect(page.get_by_text("The door unlocked")).to_be_visible()
        eventually(lambda: lab.lock.history.count(True) == released + 1)
        agree(page, "Lock down", "Lock down")
        expect(page.get_by_text("No. It is in lockdown.")).to_be_visible()
        expect(page.get_by_role("link", name="Unlock", exact=True)).to_have_count(0)

    assert not Person.objects.exists()
    done = set(AuditEntry.objects.filter(actor="manager").values_list("action", flat=True))
    assert done >= {"logged_in", "door_added", "consent_recorded", "face_enrolled"}
    assert done >= {"person_erased", "unlock", "lockdown"}

"""The main journey in Firefox, against the hub, its own Mosquitto with TLS, and a real daemon."""

from marionette_driver.keys import Keys

from hub_rig import ADMIN  # isort: skip (it boots Django)

from console_site import visit
from facelatch.demo import SAMPLES
from facelatch.fleet.joining import read_invitation
from facelatch_hub.accounts import accounts
from facelatch_hub.demo.door import simulated_door
from facelatch_hub.models import Person
from firefox import firefox
from waiting import eventually

PASSWORD = "a few plain words"


def enrol(page, door, name):
    page.go("/people")
    page.follow("Add a person")
    page.field("Name").send_keys(name)
    page.field("All doors").click()
    page.press("Save")
    page.follow("Enrol their face")
    page.field("they agree").click()
    page.press("Start the scan")
    page.sees("Stand before the camera")
    door.stage.show(SAMPLES / "enroll" / name)
    page.sees("5 of 5 views")
    door.stage.show(None)
    face = page.find("//img[contains(@alt, 'scanned face')]")
    eventually(lambda: face.get_property("naturalWidth"))
    page.find("//input[@type = 'range']").send_keys(Keys.END)
    eventually(lambda: face.value_of_css_property("object-position") == "100% 50%")
    page.press("Confirm")
    page.sees(f"{name} is enrolled", "body")


def test_add_a_door_enrol_admit_erase_and_refuse(hub, tmp_path):
    accounts.add(ADMIN, "manager", "administrator", PASSWORD)
    with firefox(saved := tmp_path / "firefox", hub.serve(web=True).hub.config.web.url) as page:
        page.go("/")
        page.field("Account").send_keys("manager")
        page.field("Password").send_keys(PASSWORD)
        page.press("Log in")
        page.follow("Add a door")
        page.field("Short name").send_keys("front")
        page.press("Continue")
        page.follow("Download front.join")
        invitation = saved / "front.join"
        eventually(lambda: invitation.exists() and invitation.stat().st_size)

        with simulated_door(hub.joined_home("front", read_invitation(invitation))) as front:
            page.sees("front has joined")
            page.go("/")
            page.find("//span[normalize-space() = 'Locked']")
            enrol(page, front, "member-3")
            hub.in_step("front")
            page.go("/events?outcome=admitted")
            visit(front, "front", "member-3")
            page.follow("member-3")
            eventually(lambda: front.lock.history[:3] == [False, True, False])

            page.follow("Erase this person")
            page.sees("member-3", "dialog")
            page.press("Erase")
            page.sees("Every door in service has confirmed")
            released = front.lock.history.count(True)
            page.go("/events?outcome=visits")
            visit(front, "front", "member-3")
            page.sees("Refused. Nobody allowed through this door has a face")
            assert front.lock.history.count(True) == released and not Person.objects.exists()

            page.go("/doors/front")
            page.follow("Unlock")
            page.press("Unlock")
            page.sees("The door unlocked")
            eventually(lambda: front.lock.history.count(True) == released + 1)
            page.follow("Lock down")
            page.press("Lock down")
            page.sees("No. It is in lockdown.")

"""A member's pages on a phone, at a port that has nothing else, and the console's side of them."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from hub_rig import ADMIN, add_person  # isort: skip (it boots Django)

from broker import free_port
from facelatch_hub.credentials import consent
from facelatch_hub.doors import doors
from facelatch_hub.people import people

PHONE = {"width": 360, "height": 740}


@pytest.mark.parametrize("hub", [{"members": {"port": free_port()}}], indirect=True)
def test_a_member_agrees_gets_a_code_sees_what_is_kept_and_withdraws(hub, enter, browser):
    doors.add(ADMIN, "front")
    person = add_person("Member-with-a-very-long-name-that-has-no-spaces")
    desk = enter("operator")
    desk.goto(f"/people/{person.id}")
    desk.get_by_role("link", name="Invite").click()
    desk.get_by_role("button", name="Show a link").click()
    link, public = desk.locator("#link").input_value(), hub.hub.config.members.url
    assert link.startswith(public)
    with closing(browser.new_context(viewport=PHONE, java_script_enabled=True)) as context:
        phone, failed = context.new_page(), []
        phone.on("response", lambda answer: answer.status >= 400 and failed.append(answer.url))

        def tap(name, heading):
            phone.locator("a, button").filter(has_text=name).click()
            expect(phone.locator("h1")).to_contain_text(heading)
            assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        phone.goto(link)
        tap("No, thank you", "You have declined")
        assert people.get(person.id).consent_given is None
        tap("I agree", "Thank you")
        tap("Get my code", "Your code")
        tap("Back", "Thank you")
        tap("What is kept", "What is kept")
        expect(phone.get_by_text("to version 1 of the text")).to_be_visible()
        tap("Back", "Thank you")
        tap("Withdraw my consent", "Withdraw your consent?")
        tap("Withdraw and erase", "Your face is not kept")
        assert people.get(person.id).consent_given is None
        assert (failed, context.cookies()) == ([], [])
        for path in ("/log-in", "/people", "/api/v1/openapi.json", "/metrics"):
            assert context.request.get(public + path).status == 404
        assert context.request.post(link, data="x" * 3000).status == 413


def test_the_console_invites_everyone_and_publishes_a_text(client_of):
    client, _ = client_of("administrator"), add_person()
    assert "1 can be invited" in client.get("/people/invitations").text
    assert client.post("/people/invitations", {"print": ""}).text.count("<svg") == 1
    assert "Nobody is left" in client.post("/people/invitations", {"print": ""}).text
    client.post("/site/consent", {"text": "One.\r\n\r\n<Two>."})
    assert (consent.latest().text, consent.latest().covers_learning) == ("One.\n\n<Two>.", False)
    assert "&lt;Two&gt;" in client.get("/site/consent").text

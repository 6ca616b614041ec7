"""What the console offers to people who are refused in glasses."""

from console_site import add_enrolment_session  # isort: skip (it boots Django)

from playwright.sync_api import expect

from facelatch_hub.credentials import enrolment, faces
from facelatch_hub.people import people
from hub_rig import add_person, sample_face
from waiting import eventually


def test_a_matching_scan_can_be_added_as_a_second_look(client_of):
    client, person = client_of("operator"), add_person(face="member-1")
    other = add_enrolment_session(person, "member-2")
    assert 'id="add"' not in client.get(f"/enrolments/{other.pk}").text
    assert client.post(f"/enrolments/{other.pk}/confirm", {"add": ""}).status_code == 409

    same = add_enrolment_session(person, "member-1")
    assert 'id="add"' in client.get(f"/enrolments/{same.pk}").text
    client.post(f"/enrolments/{same.pk}/confirm", {"add": ""})
    look, stored = faces.opened(sample_face()), faces.packed(people.get(person.pk).face)
    assert enrolment.get(same.pk).state == "confirmed"
    both = look.joined(faces.opened(sample_face()))
    assert faces.opened(stored).to_bytes() == both.to_bytes() != look.to_bytes()


def test_a_door_s_page_says_that_it_lacks_the_networks(hub, page, enter):
    hub.door("front")
    enter("viewer")
    page.goto("/doors/front")
    expect(page.locator("#networks")).to_have_text("Not in use")
    expect(page.get_by_text("glasses, hats and daylight")).to_be_visible()


def test_a_door_s_page_shows_its_notices_as_text(hub, client_of):
    door = hub.serve().door("front")
    door.notices.update(capacity="9,000 faces are too many", camera="<b>" * 1000)
    eventually(lambda: hub.view().notices)
    text = client_of("viewer").get("/doors/front").text
    assert "9,000 faces are too many." in text and "<b><b>" not in text
    assert 100 < text.count("&lt;b&gt;") < 200


def test_a_door_s_page_says_what_its_keys_are_bound_to(hub, client_of):
    door, client = hub.serve().door("front"), client_of("viewer")
    eventually(lambda: "Its keys are on its memory card" in client.get("/doors/front").text)
    door.key_binding = "tpm"
    eventually(lambda: "TPM. That protects a memory card" in client.get("/doors/front").text)

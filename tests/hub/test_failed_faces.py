"""A face that fails: whose it was, why, and what would cure it."""

import uuid
from datetime import timedelta
from itertools import count

import pytest

from hub_rig import ADMIN, VIEWER, add_person, logged_in  # isort: skip (it boots Django)

from django.utils import timezone

from facelatch.messages.log import Conditions, Decision
from facelatch_hub.doors import doors
from facelatch_hub.models import Person
from facelatch_hub.reports import catalogue
from facelatch_hub.sync import ingest
from waiting import eventually

TOO_FAR = {"outcome": "retry", "reason": "too far: come closer"}


@pytest.fixture
def log(new_rig):
    """Stores a decision as if a door had sent it. With no person, it is a face that failed."""
    numbers, now = count(1), timezone.now()

    def store(hours_ago, person=None, later_s=0, door="front", brightness=0.5, **keys):
        usual = {
            "outcome": "match" if person else "unknown",
            "granted": bool(person),
            "reason": "nobody enrolled is alike enough",
            "person_id": person and str(person.pk),
            "conditions": None if "method" in keys else Conditions(brightness=brightness),
        }
        time = now - timedelta(hours=hours_ago, seconds=-later_s)
        stamp = {"id": str(uuid.uuid4()), "seq": next(numbers), "journal_id": "0" * 32}
        entry = Decision(**usual | keys, **stamp, door=door, time=time)
        ingest.store([(doors.get(door).board, entry)])
        return time

    return store


def member(name):
    person = add_person(name)
    Person.objects.filter(pk=person.pk).update(enrolled=timezone.now() - timedelta(100))
    return person


def rows(name):
    return catalogue.make(VIEWER, name, catalogue.Filters()).rows


def test_a_failed_face_is_the_next_card_holder_s_and_is_listed_with_its_cure(idle, database, log):
    doors.add(ADMIN, "front"), doors.add(ADMIN, "back")
    far, changed, dark, late, second, elsewhere, steady, fading = map(member, "abcdefgh")
    faceless = add_person("faceless")
    for hour in range(1, 4):
        for person, failure in ((far, TOO_FAR), (changed, {}), (dark, {"brightness": 0.05})):
            log(hour, **failure), log(hour, person, 5, method="card")
        log(hour, second, 8, method="card")
        log(hour), log(hour, late, 40, method="card")
        log(hour), log(hour, faceless, 5, method="card")
        log(hour), log(hour, elsewhere, 5, "back", method="card")
    for day in range(5):
        for person, then, now in ((steady, 1.6, 1.5), (fading, 1.6, 1.1)):
            log(24 * (10 + day), person, score=then), log(24 * day + 5, person, score=now)
    assert [(row[0], row[2], *row[4:6], row[6][:12]) for row in rows("refused")] == [
        ("a", "3", "", "Too far.", "Come closer."),
        ("b", "3", "", "Nobody enrolled is alike enough.", "Enrol them a"),
        ("c", "3", "", "It was too dark at front.", "Check the in"),
        ("h", "0", "1.60 → 1.10", "Their scores are falling.", "Enrol them a"),
    ]
    console = logged_in("viewer")
    assert console.get(f"/people/{far.pk}").text.count("Come closer.") == 3
    assert 'id="failures"' not in console.get(f"/people/{second.pk}").text


def test_bad_light_is_listed_by_door_and_by_the_site_s_hour(new_rig, database, log):
    new_rig(timezone="Asia/Tokyo")
    doors.add(ADMIN, "front")
    for day in range(4):
        sunny = log(24 * day + 1, brightness=0.95 if day else 0.5)
        log(24 * day + 3, brightness=0.5 if day else 0.05)
    [(door, hour, *counts, cure)] = rows("light")
    assert (door, hour[:2]) == ("front", f"{(sunny.hour + 9) % 24:02}")
    assert counts == ["4", "0", "3", "4"] and cure.startswith("Shade the door")


def test_a_door_that_recognises_fewer_faces_than_it_did_raises_an_alert(open_broker, new_rig, log):
    rig, person = new_rig(broker={"url": open_broker.url, "managed": False}), member("a")
    for door, failing_today in (("front", 10), ("back", 4)):
        doors.add(ADMIN, door)
        for number in range(20):
            log(48, person if number >= 2 else None, door=door)
            log(2, person if number >= failing_today else None, door=door)
    rig.serve()
    [alert] = eventually(lambda: rig.view("front").alerts)
    assert alert.kind == "admissions" and "50%" in alert.detail and "90%" in alert.detail
    assert not rig.view("back").alerts

"""The demo's building: its doors, groups and people, and a made-up week of visits."""

import random
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.utils import timezone

from facelatch.demo import SAMPLES
from facelatch.door.hours import within
from facelatch.door.keypad import PinHash
from facelatch.fleet.joining import join
from facelatch.home import Home
from facelatch.messages.log import Decision
from facelatch_hub.access import groups, holidays, policy
from facelatch_hub.accounts import accounts
from facelatch_hub.alerts import alert_routing
from facelatch_hub.assignments.assignments import hours_by_door, people_at
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.credentials import consent, credentials, enrolment
from facelatch_hub.doors import areas, doors
from facelatch_hub.imports import importing
from facelatch_hub.models import Person, Role
from facelatch_hub.people import people
from facelatch_hub.reports import schedules
from facelatch_hub.sync import ingest

DEMO = Actor("hub:demo", Role.ADMINISTRATOR)
DOORS = {"front": "Main entrance", "lab": "Laboratory, first floor", "yard": "Deliveries"}
FACES = ("member-1", "member-2", "member-3")  # the last is left for the user to enrol
NEWCOMERS_CARD = "12:3003"
CARD_HOLDERS = 36

_VISITS_AN_HOUR = [0] * 6 + [2, 7, 16, 11, 6, 5, 12, 14, 6, 5, 7, 5, 3, 2, 1, 1, 0, 0]
_DEPARTMENTS = ("Office", "Workshop", "All doors")
_BUSYNESS = {"front": 1.6, "lab": 0.7, "yard": 0.4}
_REFUSALS = (
    {"outcome": "unknown", "reason": "nobody enrolled is alike enough"},
    {"outcome": "retry", "reason": "too far: come closer"},
    {"outcome": "retry", "reason": "turned away: look at the camera"},
)


def furnish(folder: Path) -> dict[str, Home]:
    """Returns each door's home, joined to the hub."""
    homes = {name: Home(folder / name) for name in DOORS}
    for name, home in homes.items():
        join(home, doors.add(DEMO, name, DOORS[name]))
    office_hours = ["mon-fri 07:00-19:00"]
    groups.add(DEMO, {"name": "Office", "doors": ["front"], "hours": office_hours})
    groups.add(DEMO, {"name": "Workshop", "doors": ["front", "yard"]})
    groups.add(DEMO, {"name": "Visitors", "doors": ["front"], "hours": ["daily 09:00-17:00"]})
    for number, group in enumerate(["All doors", "Workshop", "All doors", *["Office"] * 3], 1):
        details = {"name": f"member-{number}", "employee_number": f"{1000 + number}"}
        card = None if details["name"] in FACES else f"{45670 + number}"
        person = people.add(DEMO, {**details, "groups": [group], "card": card})
        if person.name in FACES[:-1]:
            people.record_consent(DEMO, person.pk, "A simulated person", consent.latest().version)
            taken = enrolment.from_captures(DEMO, person.pk, [SAMPLES / "enroll" / person.name])
            enrolment.confirm(DEMO, taken.pk)
    until = timezone.localdate() + timedelta(2)
    people.add(DEMO, {"name": "visitor-1", "groups": ["Visitors"], "valid_until": until})
    _add_the_office()
    for name in DOORS:
        _invent_a_week(name)
    newcomer = {"card": NEWCOMERS_CARD, "email": f"{FACES[-1]}@a.example"}
    people.change(DEMO, people.find(FACES[-1]).pk, newcomer)
    credentials.report_lost(DEMO, people.find("member-7").pk, "12:1007")
    people.leave(DEMO, people.find("member-8").pk)
    return homes


def _add_the_office() -> None:
    """Card holders from a staff list, and one of most things that a site sets."""
    rows = (
        f"{1000 + n},member-{n},{_DEPARTMENTS[n % 3]},12:{1000 + n},{'Open' if n % 9 else 'Ended'}"
        for n in range(7, 7 + CARD_HOLDERS)
    )
    staff_list = "\n".join(["Staff no,Name,Department,Badge no,Contract", *rows]).encode()
    choices = importing.choices_from(
        ["Contract=status"], [], ["Contract:Open=on", "Contract:Ended=off"]
    )
    importing.apply(DEMO, staff_list, importing.Options(choices=choices))
    credentials.set_pin(DEMO, people.find("member-4").pk, PinHash.of("4826"))
    policy.change_settings(DEMO, None, {"mode": "face-or-card"})
    holidays.change(DEMO, add=[timezone.localdate() + timedelta(10)])
    areas.add(DEMO, {"name": "Building"})
    areas.connect(DEMO, "front", None, "Building")
    accounts.add_token(DEMO, "payroll", Role.VIEWER)
    alert_routing.subscribe(DEMO, "guards@a.example", ["critical", "warning"])
    alert_routing.subscribe(DEMO, "facilities@a.example", ["warning", "notice"])
    for name, report, every in (
        ("Timesheets", "attendance", "week"),
        ("Rights", "access", "month"),
    ):
        mailed = {"name": name, "report": report, "every": every, "to": ["office@a.example"]}
        schedules.add(DEMO, mailed)


def _invent_a_week(name: str) -> None:
    door, chance, journal_id = doors.get(name), random.Random(name), uuid.uuid4().hex
    assert door.board
    placed = people_at(door).exclude(enrolled=None, card_rows=None).order_by("name")
    members = {person: hours_by_door(person)[door.pk] for person in placed}
    entries, inside = [], set[Person]()
    for seq, time in enumerate(sorted(_times(chance, _BUSYNESS[name])), 1):
        visit: dict[str, Any] = {"granted": False, **chance.choice(_REFUSALS)}
        if chance.random() < 0.92:
            due = [one for one, at in members.items() if at is None or within(at, time, ())]
            comer = chance.choice(due)
            visit = _admission(comer, leaving=comer in inside)
            if name == "front" and comer.card:  # the way out has a card reader, and no camera
                inside ^= {comer}
        stamp = {"id": str(uuid.uuid4()), "seq": seq, "door": name, "journal_id": journal_id}
        ms = 0 if visit.get("method") == "card" else chance.uniform(120, 320)
        entries.append(
            (door.board, Decision.model_validate(visit | stamp | {"time": time, "ms": ms}))
        )
    ingest.store(entries)


def _admission(person: Person, *, leaving: bool) -> dict[str, Any]:
    found = {"outcome": "match", "reason": "made up", "person_id": str(person.pk)}
    method = "face" if person.enrolled and not leaving else "card"
    return found | {"granted": True, "method": method, "direction": "out" if leaving else "in"}


def _times(chance: random.Random, busyness: float) -> Iterator[datetime]:
    now = timezone.localtime()
    for hours_ago in range(7 * 24):
        hour = now.replace(minute=0, second=0) - timedelta(hours=hours_ago)
        usual = _VISITS_AN_HOUR[hour.hour] * busyness * (0.2 if hour.weekday() > 4 else 1)
        for _ in range(round(usual * chance.uniform(0.7, 1.3))):
            if (time := hour + timedelta(seconds=chance.uniform(0, 3600))) < now:
                yield time

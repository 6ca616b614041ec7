"""Visits, changes and pages, without end, at one hub that is never restarted."""

import http.client
import json
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from django.conf import settings
from django.test import Client

from broker import HOST
from campaigns.door import Door
from campaigns.site import Site, database
from facelatch_hub.access import groups, lockdown
from facelatch_hub.accounts import accounts
from facelatch_hub.models import Board, Event, Person
from hub_rig import ADMIN
from waiting import eventually

STRETCHES = 10
WARM_UP = 3  # stretches, in which caches fill and each web thread opens the database
VISITS_A_ROUND = 20
MOST_GROWTH_MB = 6
PASSING_FILES = 2  # such as the socket of the last request
MOST_WRITE_AHEAD_MB = 20
PAGES = "/", "/doors/front", "/people", "/events", "/audit", "/groups", "/reports?report=access"


@dataclass(frozen=True)
class Reading:
    memory_mb: float
    threads: int
    files: int
    write_ahead_mb: float


class Office:
    """Asks the hub's own process, over HTTP, so that what leaks there shows."""

    def __init__(self, port: int) -> None:
        browser, account = Client(), accounts.add(ADMIN, "soak", "administrator", None)
        browser.force_login(account, "django.contrib.auth.backends.ModelBackend")
        session = browser.cookies[settings.SESSION_COOKIE_NAME]
        self._port, self.rounds, self.requests = port, 0, 0
        self._headers = {
            "Authorization": f"Bearer {accounts.add_token(ADMIN, 'soak', 'administrator')}",
            "Cookie": f"{session.key}={session.value}",
        }

    def work(self) -> None:
        """Someone comes, loses a card and is erased; a list and a group change; pages are read."""
        self.rounds += 1
        new = {"name": f"passing-{self.rounds}", "groups": ["Staff"], "card": "9:1"}
        person = f"/api/v1/people/{json.loads(self.ask('POST', '/api/v1/people', new))['id']}"
        self.ask("POST", f"{person}/cards/lost", {"card": "9:1"})
        self.ask("DELETE", person)
        self.ask("PATCH", "/api/v1/groups/Staff", {"hours": [["mon", "tue"][self.rounds % 2]]})
        rows = (f"{n},staff-{n},{self.rounds % 2}:{n},Staff\n" for n in range(1, 21))
        staff = f"Employee number,Name,Card,Groups\n{''.join(rows)}".encode()
        self.ask("POST", "/api/v1/people/import?apply=true", staff)
        for page in (*PAGES, "/metrics"):
            self.ask("GET", page)

    def ask(self, method: str, path: str, body: Any = None) -> bytes:
        self.requests += 1
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        with closing(http.client.HTTPConnection(HOST, self._port, timeout=90)) as connection:
            connection.request(method, path, data, self._headers)
            answer = connection.getresponse()
            text = answer.read()
        assert answer.status in (200, 201), (method, path, answer.status, text[:500])
        return text


def run(folder: Path, visits: int, postgresql: bool) -> None:
    with ExitStack() as later:
        site = Site(later, folder, folder, **database(later, postgresql))
        groups.add(ADMIN, {"name": "Staff", "all_doors": True})
        doors, office = (
            [site.join("front"), site.join("back")],
            Office(site.rig.hub.config.web.port),
        )
        site.start()
        for door in doors:
            door.start()
            door.await_service()
        site.hub.ask(site.hub.enrol, "member")
        member = str(Person.objects.get().pk)
        rounds = max(1, visits // VISITS_A_ROUND // STRETCHES)
        readings = [_stretch(site, doors, office, member, rounds) for _ in range(STRETCHES)]
        _judge(readings[WARM_UP - 1 :])
        _check(site, doors)
        print(
            f"{office.rounds * VISITS_A_ROUND:,} visits, {office.requests:,} requests; "
            f"{Event.objects.count():,} log entries at the hub, each once"
        )


def _stretch(site: Site, doors: list[Door], office: Office, member: str, rounds: int) -> Reading:
    """The broker and one door restart in each, and the site is locked down."""
    site.broker.restart()
    doors[1].kill()
    doors[1].start()
    doors[1].await_service()
    for active in (True, False):
        lockdown.set_lockdown(ADMIN, None, active)
        eventually(_in_step)
    for _ in range(rounds):
        office.work()
        for number in range(VISITS_A_ROUND):
            assert doors[number % 2].admits(member), "the member was refused"
    eventually(_in_step)
    process, log = psutil.Process(site.hub.pid), Path(f"{site.home.database}-wal")
    reading = Reading(
        process.memory_info().rss / 1e6,
        process.num_threads(),
        process.num_fds(),
        log.stat().st_size / 1e6 if log.exists() else 0,
    )
    print(
        f"  {reading.memory_mb:6.1f} MB, {reading.threads} threads, {reading.files} files, "
        f"write-ahead log {reading.write_ahead_mb:.1f} MB",
        flush=True,
    )
    return reading


def _in_step() -> bool:
    return all(board.in_step for board in Board.objects.select_related("door"))


def _judge(readings: list[Reading]) -> None:
    """The least of the last few, since a passing peak is no leak."""
    first, last = readings[:3], readings[-3:]
    growth_mb = min(each.memory_mb for each in last) - max(each.memory_mb for each in first)
    assert growth_mb < MOST_GROWTH_MB, f"memory grew by {growth_mb:.1f} MB"
    assert min(e.threads for e in last) <= max(e.threads for e in first), "threads leak"
    assert min(e.files for e in last) <= max(e.files for e in first) + PASSING_FILES, (
        "file handles leak"
    )
    largest_mb = max(each.write_ahead_mb for each in readings)
    assert largest_mb < MOST_WRITE_AHEAD_MB, f"a write-ahead log of {largest_mb:.0f} MB"
    print(f"  after the first {WARM_UP} of {STRETCHES} stretches: {growth_mb:+.1f} MB")


def _check(site: Site, doors: list[Door]) -> None:
    def log_is_stored() -> bool:
        written = Counter(entry.id for door in doors for entry in door.entries())
        return written == Counter(Event.objects.values_list("entry_id", flat=True))

    eventually(log_is_stored)
    assert all(door.holds() == site.holds() for door in doors), "a door holds other people"
    eventually(lambda: not site.alerts())
    assert "Traceback" not in site.hub.log.read_text()

"""A campus: 1,000 simulated doors on real Mosquitto with TLS, and 50,000 people in 50 groups.

It times lockdowns, removals and edits of the largest group: at rest, while the whole staff list
is imported through the API, and while the doors fetch. Linux only. It exits 1 on a missed target.
"""

import argparse
import os
import statistics
import sys
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from uuid import UUID

import campus_site
from fleet_site import Site, running, site_options, until

IN_FORCE_S, HELD_UP_S = 2.0, 1.0
LOOK_S = 0.1
SETTLE_S = 3.0


class Campus:
    def __init__(self, site: Site, options: argparse.Namespace) -> None:
        from facelatch_hub.models import Person

        self.site, self.options = site, options
        self.times_s: dict[tuple[str, float], list[float]] = defaultdict(list)
        keys = campus_site.found(options.doors, options.people)
        ids, guard = Person.objects.values_list("pk", flat=True), {"groups__name": "Guards"}
        self.guards, self.staff = list(ids.filter(**guard)[:100]), list(ids.exclude(**guard)[:20])
        starts = campus_site.write_starts(site.folder, keys, self.guards + self.staff)
        self.broker, self.hubs = site.run_broker(), site.run_hubs(options.workers)
        script = Path(__file__).with_name("campus_doors.py")
        time.sleep(1)  # for the broker to listen
        self.doors = site.run("doors", sys.executable, script, starts)
        self.settle()

    def settle(self) -> None:
        from django.db.models import F

        from facelatch_hub.models import Board

        until(lambda: not Board.objects.exclude(in_step_revision=F("door__revision")).exists(), 600)
        time.sleep(SETTLE_S)

    def note(self, what: str, took_s: float, target_s: float = IN_FORCE_S) -> None:
        self.times_s[what, target_s].append(took_s)

    def lock_down(self, moment: str) -> None:
        from facelatch_hub.access.lockdown import set_lockdown
        from facelatch_hub.common.authorisation import SYSTEM

        began = time.monotonic()
        set_lockdown(SYSTEM, None, True)
        until(lambda: min(self.doors.ask("locked down")) > began, 120, LOOK_S)
        self.note(f"lockdown in force, {moment}", max(self.doors.ask("locked down")) - began)
        set_lockdown(SYSTEM, None, False)
        until(lambda: not any(self.doors.ask("locked down")), 120, LOOK_S)

    def remove(self, what: str, how: Callable[[UUID], object], person_id: UUID) -> float:
        """Returns when it began."""
        began = time.monotonic()
        how(person_id)
        self.note(f"stored: {what}", time.monotonic() - began, HELD_UP_S)
        until(lambda: None not in self.doors.ask("removed", str(person_id)), 120, LOOK_S)
        self.note(f"in force: {what}", max(self.doors.ask("removed", str(person_id))) - began)
        return began

    def confirm(self, what: str, how: Callable[[UUID], object], person_id: UUID) -> None:
        from django.db.models import F

        from facelatch_hub.assignments import removals
        from facelatch_hub.models import Board

        began = self.remove(what, how, person_id)
        behind = Board.objects.filter(confirmed_version__lt=F("door__version"))
        until(lambda: not behind.exists(), 120, LOOK_S / 2)
        self.note(f"confirmed: {what}", time.monotonic() - began)
        if not all(each.confirmed for each in removals.listed(person_id)):
            raise SystemExit("FAILED: the hub does not list a removal as confirmed")

    def processor_time(self, work: Callable[[], object]) -> str:
        """In milliseconds a door."""
        parts = {"hub": self.hubs, "broker": [self.broker], "doors": [self.doors]}
        before = {name: sum(each.cpu_s for each in part) for name, part in parts.items()}
        database_s = self.site.database_cpu_s
        work()
        used = {name: sum(e.cpu_s for e in part) - before[name] for name, part in parts.items()}
        used["PostgreSQL"] = self.site.database_cpu_s - database_s
        told = (f"{name} {1000 * s / self.options.doors:.2f}" for name, s in used.items() if s)
        return ", ".join(told)

    def at_rest(self) -> None:
        rest = self.processor_time(lambda: time.sleep(self.options.rest))
        print(f"ms of processor a door, in {self.options.rest:g} s of rest: {rest}")
        work: dict[str, Callable[[], object]] = {
            "a lockdown and its lifting": lambda: self.lock_down("at rest"),
            "disabling a member": lambda: self.confirm(
                "a member disabled", _disable, self.staff.pop()
            ),
            "disabling a guard": lambda: self.confirm(
                "a guard disabled", _disable, self.guards.pop()
            ),
            "erasing a guard": lambda: self.confirm("a guard erased", _erase, self.guards.pop()),
        }
        for name, once in work.items():
            for _ in range(self.options.trials):
                used = self.processor_time(lambda once=once: (once(), self.settle()))  # type: ignore[misc]
            print(f"ms of processor a door, for {name} and {SETTLE_S:g} s more: {used}")

    def narrow(self, moment: str) -> None:
        self.lock_down(moment)
        time.sleep(SETTLE_S)
        self.remove(f"a guard disabled, {moment}", _disable, self.guards.pop())
        time.sleep(SETTLE_S)

    def during_an_import(self) -> None:
        """Everyone gets another card."""
        from facelatch_hub.accounts import accounts
        from facelatch_hub.boot import current
        from facelatch_hub.common.authorisation import SYSTEM

        request = urllib.request.Request(
            f"{current().config.web.url.rstrip('/')}/api/v1/people/import?apply=true",
            campus_site.staff_list(self.options.people, lambda number: f"2:{number + 1}"),
            {"Authorization": f"Bearer {accounts.add_token(SYSTEM, 'payroll', 'operator')}"},
        )
        direct, began = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.time()
        with ThreadPoolExecutor(1) as thread:
            importing = thread.submit(lambda: direct.open(request).read())
            while not importing.done() and len(self.guards) > 2 * self.options.trials:
                self.narrow("during the import")
            importing.result()
        print(f"the import of {self.options.people:,} changed people: {time.time() - began:.0f} s")

    def during_group_edits(self) -> None:
        from django.db import connection

        from facelatch_hub.access import groups
        from facelatch_hub.common.authorisation import SYSTEM

        def edit(minute: int) -> None:
            began, hours = time.monotonic(), [f"daily 07:{minute:02}-21:00"]
            with closing(connection):
                groups.change(SYSTEM, campus_site.LARGEST, {"hours": hours})
            self.note("the largest group's hours edited", time.monotonic() - began, HELD_UP_S)

        for trial in range(self.options.trials):
            with ThreadPoolExecutor(1) as thread:
                editing = thread.submit(edit, trial)
                time.sleep(LOOK_S)
                self.lock_down("during the group's edit")
                editing.result()
            time.sleep(SETTLE_S)
            self.narrow("while doors fetch")

    def verdict(self) -> bool:
        from facelatch_hub.models import Alert

        for (what, target_s), times in self.times_s.items():
            middle, missed = statistics.median(times), " MISSED" * (max(times) > target_s)
            print(f"{what}: median {middle:.2f}, worst {max(times):.2f} s of {len(times)}{missed}")
        silent = Alert.objects.filter(kind="silent").count()
        print(f"{silent} silent alerts")
        for hub in self.hubs:
            print(f"peak memory: a worker {hub.peak_mb} MB, its web process {hub.web_peak_mb} MB")
        return not silent and all(max(ts) <= limit for (_, limit), ts in self.times_s.items())


def _disable(person_id: UUID) -> None:
    from facelatch_hub.common.authorisation import SYSTEM
    from facelatch_hub.people import people

    people.change(SYSTEM, person_id, {"enabled": False})


def _erase(person_id: UUID) -> None:
    from facelatch_hub.common.authorisation import SYSTEM
    from facelatch_hub.people import people

    people.erase(SYSTEM, person_id)


def main() -> None:
    parser = site_options(__doc__)
    parser.add_argument("--doors", type=int, default=1000)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--trials", type=int, default=5, help="of each kind")
    parser.add_argument("--rest", type=float, default=30, help="seconds")
    options = parser.parse_args()
    with running(options) as site:
        campus = Campus(site, options)
        campus.at_rest()
        campus.during_an_import()
        campus.during_group_edits()
        passed = campus.verdict()
        print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print("passed" if passed else "FAILED")
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()

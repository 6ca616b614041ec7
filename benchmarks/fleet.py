"""A fleet on real Mosquitto with TLS, using the doors' real sync code. Linux only.

    python benchmarks/fleet.py converge    200 doors take 1,000 people; then removals are timed
    python benchmarks/fleet.py new-door    one door takes 10,000 people, and is killed halfway
    python benchmarks/fleet.py lockdown    200 doors are locked down during large changes
    python benchmarks/fleet.py events      100,000 events, while everything is killed at random

Each exits 1 if it misses its target. Every face is simulated.
"""

import argparse
import os
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from fleet_site import Site, running, site_options, until

from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal

DOORS_A_PROCESS = 20
REMOVAL_TARGET_S = 2.0
MOST_GROWTH = 1.25


def converge(site: Site, options: argparse.Namespace) -> bool:
    from facelatch_hub.assignments import removals
    from facelatch_hub.common.authorisation import SYSTEM, batches
    from facelatch_hub.models import Person
    from facelatch_hub.people import people

    count, doors = options.people or 1000, options.doors or 200
    size = site.add_people(count, options.views or 1)
    homes = site.add_doors(doors)
    broker, hubs, began = site.run_broker(), site.run_hubs(options.workers), time.monotonic()
    hosts = [site.run_doors(some) for some in batches(homes, DOORS_A_PROCESS)]
    until(_all_in_step, look_s=3)
    took_s = time.monotonic() - began
    cpu = [sum(each.cpu_s for each in group) for group in (hubs, [broker], hosts)]
    print(f"{doors} doors hold {count:,} people ({size / 1000:.0f} KB each) after {took_s:.0f} s")
    print("  CPU: hub {:.0f} s, broker {:.0f} s, doors {:.0f} s".format(*cpu))
    print(f"  peak memory: hub {hubs[0].peak_mb} MB, broker {broker.peak_mb} MB")

    slowest_s, spent_s = [], []
    for person in Person.objects.all()[: options.removals]:
        began, cpu_s = time.monotonic(), site.cpu_s
        people.erase(SYSTEM, person.id)
        until(lambda: not removals.listed(), 120)
        spent_s.append(site.cpu_s - cpu_s)
        times = [at for host in hosts for at in host.ask("removed", str(person.id))]
        if None in times or min(times) < began:
            raise SystemExit("FAILED: a door confirmed a removal that is not in force")
        slowest_s.append(max(times) - began)
        until(_all_in_step)
    middle, worst = statistics.median(slowest_s), max(slowest_s)
    print(
        f"{len(slowest_s)} removals, to the last door: median {middle:.2f} s, worst {worst:.2f} s"
    )
    print(f"  CPU of all processes, until all have confirmed: {statistics.median(spent_s):.1f} s")
    whole = all(_faces_at(home) == count - len(slowest_s) for home in homes)
    return whole and worst <= REMOVAL_TARGET_S


def new_door(site: Site, options: argparse.Namespace) -> bool:
    count = options.people or 10_000
    size = site.add_people(count, options.views or 5)
    [home] = site.add_doors(1)
    broker, hubs, began = site.run_broker(), site.run_hubs(options.workers), time.monotonic()
    door = site.run_doors([home])
    until(lambda: _reported_people() and _faces_at(home) >= count // 10)
    early = [door.peak_mb, hubs[0].peak_mb, broker.peak_mb]
    until(lambda: _faces_at(home) >= count // 2)
    halfway_mb = door.peak_mb
    door.kill()
    kept = _faces_at(home)
    door.start()
    until(_all_in_step)
    took_s = time.monotonic() - began
    late = [max(halfway_mb, door.peak_mb), hubs[0].peak_mb, broker.peak_mb]
    with closing(Gallery.read(home)) as gallery:
        # Each is written once as a record, and once more with their face.
        held, writes = len(gallery.face_revisions()), gallery.version - count
    print(f"{held:,} people ({size / 1000:.0f} KB each) in {took_s:.0f} s; killed at {kept:,}")
    print(f"  stored twice: {writes - held}")
    for name, before, after in zip(("door", "hub", "broker"), early, late, strict=True):
        print(f"  peak memory of the {name}: {before} MB at a tenth, {after} MB at the end")
    bounded = all(
        after <= MOST_GROWTH * before for before, after in zip(early[:2], late, strict=False)
    )
    return held == writes == count and 0 < kept < count and bounded


def lockdown(site: Site, options: argparse.Namespace) -> bool:
    from django.db import connection

    from facelatch_hub.access import groups
    from facelatch_hub.access.lockdown import set_lockdown
    from facelatch_hub.common.authorisation import SYSTEM, batches
    from facelatch_hub.imports import importing
    from facelatch_hub.models import Alert

    count, homes = options.people or 5000, site.add_doors(options.doors or 200)
    site.run_broker(), site.run_hubs(options.workers)
    hosts = [site.run_doors(some) for some in batches(homes, DOORS_A_PROCESS)]
    until(_all_in_step, look_s=3)
    rows = "".join(f"{n},member-{n},All doors\n" for n in range(count))
    staff = f"Employee number,Name,Groups\n{rows}".encode()

    def timed(change: Callable[[], object]) -> float:
        began = time.monotonic()
        with closing(connection):
            change()
        return time.monotonic() - began

    def lock_down(moment: str) -> float:
        began = time.monotonic()
        set_lockdown(SYSTEM, None, True)
        until(lambda: min(at for host in hosts for at in host.ask("locked down")) > began)
        took_s = max(at for host in hosts for at in host.ask("locked down")) - began
        print(f"  lockdown {moment}: in force at the last door after {took_s:.2f} s")
        set_lockdown(SYSTEM, None, False)
        until(lambda: not any(at for host in hosts for at in host.ask("locked down")))
        return took_s

    idle_s, busy_s = lock_down("at rest"), []
    for name, change in {
        f"importing {count:,} people": lambda: importing.apply(SYSTEM, staff),
        "editing their group": lambda: groups.change(SYSTEM, "All doors", {"hours": ["mon-fri"]}),
    }.items():
        with ThreadPoolExecutor(1) as thread:
            changing = thread.submit(timed, change)
            time.sleep(0.3)
            busy_s.append(lock_down(f"while {name}"))
            print(f"  {name} took {changing.result():.1f} s")
        busy_s.append(lock_down("while the doors fetch that"))
    silent = Alert.objects.filter(kind="silent").count()
    print(f"the slowest took {max(busy_s) / idle_s:.1f} times that at rest; {silent} silent alerts")
    return max(busy_s) <= REMOVAL_TARGET_S and not silent


def events(site: Site, options: argparse.Namespace) -> bool:
    from facelatch_hub import models

    doors, chance = options.doors or 10, random.Random(options.seed)
    each_door, homes = options.events // doors, site.add_doors(doors)
    victims = {"broker": [site.run_broker()], "hub": site.run_hubs(options.workers)}
    victims["door"] = [site.run_doors([home]) for home in homes]
    for door in victims["door"]:
        door.first_words = ["decide", each_door, 60]
        door.tell(*door.first_words)

    def unfinished(home: Home) -> bool:
        with closing(Journal.read(home, "")) as journal:
            return journal.last_seq < each_door

    kills, began = Counter[str](), time.monotonic()
    while any(map(unfinished, homes)):
        time.sleep(chance.uniform(0, 2 * options.kill_every))
        [kind] = chance.choices(list(victims), [1, 1, 2])
        victim = chance.choice(victims[kind])
        victim.kill()
        time.sleep(chance.uniform(0, 1))
        victim.start()
        kills[kind] += 1
    meanwhile = models.Event.objects.count()

    def written() -> set[str]:
        ids: set[str] = set()
        for home in homes:
            with closing(Journal.read(home, "")) as journal:
                ids.update(entry.id for entry in journal.between(None, None))
        return ids

    at_doors = written()
    until(lambda: models.Event.objects.count() >= len(at_doors), 900)
    took_s = time.monotonic() - began
    stored = Counter(models.Event.objects.values_list("entry_id", flat=True))
    lost, doubled = len(at_doors - stored.keys()), sum(stored.values()) - len(stored)
    invented = len(stored.keys() - written())
    print(f"{len(at_doors):,} events from {doors} doors in {took_s:.0f} s; kills: {dict(kills)}")
    print(f"  {meanwhile:,} had arrived by the last kill")
    print(f"  lost {lost}, doubled {doubled}, in no door's journal {invented}")
    return lost == doubled == invented == 0


def _all_in_step() -> bool:
    from facelatch_hub.doors import fleet

    return all(view.sync == "in step" for view in fleet.overview())


def _reported_people() -> int:
    from facelatch_hub.doors import fleet

    return sum(view.report.people for view in fleet.overview() if view.report)


def _faces_at(home: Home) -> int:
    with closing(Gallery.read(home)) as gallery:
        return len(gallery.face_revisions())


def main() -> None:
    scenarios = {"converge": converge, "new-door": new_door, "lockdown": lockdown, "events": events}
    parser = site_options(__doc__)
    parser.add_argument("scenario", choices=scenarios)
    parser.add_argument("--doors", type=int)
    parser.add_argument("--people", type=int)
    parser.add_argument("--views", type=int, help="a face's; 5 is the most, and 47 KB each")
    parser.add_argument("--removals", type=int, default=20)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--kill-every", type=float, default=4, help="seconds, on average")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with running(options) as site:
        passed = scenarios[options.scenario](site, options)
        print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print("passed" if passed else "FAILED")
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()

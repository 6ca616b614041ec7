"""Every page and report of the console, with a handful of events and then with ten million.

It exits 1 if a page makes more queries than before, or scans the events. An access report may make
one more for each batch of people. It needs 6 GB of disk.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from large_site import addresses, cost, grow

from django.test import Client  # isort: skip (once Django is booted)

from facelatch_hub.accounts import accounts
from hub_rig import ADMIN, Rig
from postgres_server import Postgres

SHOWN, PEOPLE_A_BATCH = 8, 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--doors", type=int, default=1000)
    parser.add_argument("--postgresql", action="store_true", help="in place of SQLite")
    options = parser.parse_args()
    with ExitStack() as later:
        folder = Path(later.enter_context(tempfile.TemporaryDirectory(prefix="facelatch-pages-")))
        server = later.enter_context(closing(Postgres())) if options.postgresql else None
        database = {"url": server.new_database()} if server else {}
        later.enter_context(closing(Rig.new(folder, database=database)))
        pages, client = addresses(), Client(SERVER_NAME="localhost")
        account = accounts.add(ADMIN, "administrator", "administrator", None)
        client.force_login(account, "django.contrib.auth.backends.ModelBackend")
        few = {address: cost(client, address).queries for address in pages}
        grow(options.events, options.people, options.doors)
        many, took_s = {address: cost(client, address) for address in pages}, {}
        for address in pages:
            began = time.monotonic()
            client.get(address)
            took_s[address] = time.monotonic() - began

    batches = {each: options.people // PEOPLE_A_BATCH * ("report=access" in each) for each in pages}
    more = [each for each in pages if many[each].queries > few[each] + batches[each]]
    scanning = [e for e in pages if many[e].scans or many[e].events_read > options.events / 2]
    slowest = sorted(pages, key=took_s.__getitem__, reverse=True)
    reading = sorted(pages, key=lambda each: many[each].events_read, reverse=True)
    print(f"{len(pages)} pages; the median took {took_s[slowest[len(pages) // 2]]:.2f} s")
    for title, some in {
        "more queries than with a handful": more,
        "scanning the events": scanning,
        "the slowest": slowest[:SHOWN],
        "reading the most events": reading[:SHOWN],
    }.items():
        print(f"{title}: {len(some)}")
        for each in some:
            queries, read = f"{few[each]} then {many[each].queries}", many[each].events_read
            print(f"  {took_s[each]:5.2f} s, {queries} queries, {read:,} events read: {each}")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    raise SystemExit(bool(more or scanning))


if __name__ == "__main__":
    main()

"""python -m campaigns NAME. Linux only. It exits 1 if a promise is broken."""

import argparse
import os
import resource
import tempfile
import time
from importlib import import_module
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m campaigns", description=__doc__)
    names = parser.add_subparsers(dest="name", required=True)
    kill = names.add_parser("kill", help="kill doors and hub in the middle of their work")
    kill.add_argument("--kills", type=int, default=500)
    kill.add_argument("--seed", type=int, default=1)
    starve = names.add_parser("starve", help="take away disk, files, clock and broker")
    starve.add_argument("--only", default="", help="the faults whose names hold this")
    starve.add_argument("--no-mount", action="store_true", help="as where mounting is forbidden")
    soak = names.add_parser("soak", help="watch memory, threads, files and writes")
    soak.add_argument("--visits", type=int, default=100_000, help="with prepared verdicts")
    soak.add_argument("--recognised", type=int, default=200, help="from frames")
    soak.add_argument("--journal-mb", type=float, default=5)
    fuzz = names.add_parser("fuzz", help="feed every reader spoilt and oversized input")
    fuzz.add_argument("--cases", type=int, default=2000, help="for each reader")
    fuzz.add_argument("--seed", type=int, default=1)
    fuzz.add_argument("--only", default="", help="the readers and limits whose names hold this")
    hub_soak = names.add_parser("hub-soak", help="watch the hub's memory, threads and files")
    hub_soak.add_argument("--visits", type=int, default=2000)
    for each in (kill, fuzz, hub_soak):
        each.add_argument("--postgresql", action="store_true", help="in place of the hub's SQLite")
    intent = names.add_parser("intent", help="hold hub and doors to what the site intends")
    intent.add_argument("--runs", type=int, default=10, help="each with the next seed")
    intent.add_argument("--steps", type=int, default=114, help="in each run")
    intent.add_argument("--seed", type=int, default=1)
    names.add_parser("privacy", help="trace connections, and search for faces in the clear")

    options, began = vars(parser.parse_args()), time.monotonic()
    campaign = import_module(f"campaigns.{options.pop('name').replace('-', '_')}")
    with tempfile.TemporaryDirectory(prefix="facelatch-campaign-") as folder:
        try:
            campaign.run(Path(folder), **options)
        except Exception:
            for log in Path(folder).glob("*.log"):
                print(f"--- the end of {log.name}\n{log.read_text()[-4000:]}")
            raise
    ours = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    cpu_s = sum(sum(resource.getrusage(who)[:2]) for who in ours)
    took = f"{time.monotonic() - began:.0f} s, {cpu_s:.0f} s of CPU"
    print(f"passed in {took}; {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()

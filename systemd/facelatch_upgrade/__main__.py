"""Exits 0 if the new release is kept, 1 if the old one is back, and 2 if it could not go on."""

import argparse
import os
import signal
import sys
from pathlib import Path

from facelatch_upgrade.plan import Plan
from facelatch_upgrade.system import UpgradeError
from facelatch_upgrade.trial import Trial


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("facelatch_upgrade", description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    begin, finish = steps.add_parser("begin"), steps.add_parser("finish")
    for step in (begin, finish):
        step.add_argument("state", type=Path)
    for name in ("--unit", "--new", "--current", "--lock"):
        begin.add_argument(name, required=True)
    begin.add_argument("--units", default="/etc/systemd/system")
    begin.add_argument("--patience", type=int, required=True)
    begin.add_argument("--files", nargs="*", default=[])
    return parser.parse_args()


def main() -> int:
    given = parse()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a lost SSH connection decides nothing
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if given.step == "finish":
            return 0 if Trial.read(given.state).finish() else 1
        old = os.path.realpath(given.current)
        places = given.current, given.files, given.lock, given.units
        Trial(given.state, Plan(given.unit, old, given.new, *places, given.patience)).begin()
    except (UpgradeError, OSError, KeyboardInterrupt) as error:
        unfinished = (given.state / "plan.json").exists()
        more = ". Run the upgrade again, or reboot, to finish it" if unfinished else ""
        print(f"upgrade: {str(error) or 'interrupted'}{more}", file=sys.stderr)
        return 2
    return 0


sys.exit(main())

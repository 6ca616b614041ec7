"""A door on trial. It decides as usual, and its events and removals must survive going back."""

import json
import time
from pathlib import Path
from typing import Any

from facelatch_upgrade import system
from facelatch_upgrade.plan import Plan
from facelatch_upgrade.system import Service, UpgradeError

LOOK_S = 1.0
STEADY_S = 15.0  # a reader that does not answer raises its alarm after 10 s
STARTING_S = 600  # the recogniser may have kernels to compile, and templates to make

# The others, such as a door that is held open, come from outside and say nothing of the release.
ALARMS = {
    "osdp": "the reader does not work",
    "standby": "it cannot use its home",
    "gallery": "it cannot use its gallery",
    "journal": "it cannot use its journal",
    "sync": "it cannot follow its hub",
    "protocol": "it does not understand its hub",
}

Status = dict[str, Any]


class Door:
    def __init__(self, home: Path, saved: Path, plan: Plan) -> None:
        self._home, self._saved, self._plan = home, saved, plan
        self._marker = home / "on-trial"

    def prepare(self) -> Status:
        """A part that is only slow to come up must not pass for one that was broken before."""
        deadline_s = time.monotonic() + min(self._plan.patience_s, 2 * STEADY_S)
        while True:
            status = self._status(self._plan.old)
            if (status and not faults(status, {})) or time.monotonic() > deadline_s:
                return status
            time.sleep(LOOK_S)

    def save(self) -> None:
        self._marker.touch()

    def examine(self, service: Service) -> str:
        before, patience_s, process = self._plan.before, self._plan.patience_s, service.process
        began_s = faulty_s = time.monotonic()
        while True:
            status, now_s = self._status(self._plan.new), time.monotonic()
            if not process or service.process != process:
                raise UpgradeError("it ended by itself: see journalctl -u facelatch")
            found = faults(status, before) if status else {"door": "it does not answer"}
            if status.get("camera") == "starting" and found.keys() == {"camera"}:
                limit_s = patience_s + STARTING_S
            else:
                limit_s = patience_s
            if not found and now_s - faulty_s >= min(STEADY_S, patience_s):
                return summary(status)
            if found and now_s - began_s > limit_s:
                raise UpgradeError("; ".join(found.values()))
            faulty_s = now_s if found else faulty_s
            time.sleep(LOOK_S)

    def put_back(self) -> None:
        from facelatch_upgrade.door_stores import put_back

        pythons = [f"{release}/bin/python" for release in (self._plan.new, self._plan.old)]
        put_back(self._home, self._saved, pythons)

    def end_trial(self) -> None:
        self._marker.unlink(missing_ok=True)

    def _status(self, release: str) -> Status:
        """Empty if the door does not answer."""
        command = f"{release}/bin/facelatch", "status", "--json", "--home", self._home
        try:
            return dict(json.loads(system.run(*command, cwd="/")))
        except (UpgradeError, ValueError):
            return {}


def faults(status: Status, before: Status) -> dict[str, str]:
    """What does not work, unless it did not before either."""
    found, known = _broken(status), _broken(before) if before else {}
    if before.get("camera") == "starting":
        del known["camera"]  # it had yet to show whether it works
    if "broker" in found:
        found.pop("hub", None)  # which follows from that
    found = {part: fault for part, fault in found.items() if part not in known}
    for part, name in (("lock", "lock"), ("contact", "door contact"), ("broker", "broker")):
        if status[part] == "none" != before.get(part, "none"):
            found[part] = f"it has lost its {name}"
    if before.get("card_formats") and not status.get("card_formats", True):
        found["osdp"] = "it has lost its reader"
    if before.get("people") and not status["people"]:
        found["people"] = "it knows nobody"
    return found


def summary(status: Status) -> str:
    broken = _broken(status)
    parts = {
        "camera": True,
        "lock": status["lock"] != "none",
        "reader": bool(status.get("card_formats")),
        "broker": status["broker"] != "none",
        "hub": status.get("hub", "none") != "none",
    }
    return ", ".join(
        f"{part} {'faulty as before' if part.replace('reader', 'osdp') in broken else 'ok'}"
        for part, present in parts.items()
        if present
    )


def _broken(status: Status) -> dict[str, str]:
    alarms = status["alarms"]
    found = {name: f"{fault} ({alarms[name]})" for name, fault in ALARMS.items() if name in alarms}
    if status["camera"] != "ok":
        found["camera"] = f"the camera does not work ({alarms.get('camera', 'it is starting')})"
    if status["broker"] == "away":
        found["broker"] = f"it does not reach its broker ({alarms.get('broker', 'no answer')})"
    if status.get("hub") == "silent" or "hub" in alarms:  # it would take no removal
        found["hub"] = "its hub does not answer it (upgrade the hub first)"
    return found

"""The doors of `fleet.py`: a process that runs some, and answers a line of JSON with another.

Their gallery, journal, MQTT link and sync are the daemon's own. They have no camera or lock.
"""

import json
import sys
import threading
import time
from pathlib import Path

from facelatch.fleet import hub_client
from facelatch.link import uplink
from facelatch.messages.log import DecisionBody
from facelatch.messages.status import Status

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from bare_door import BareDoor


class TimedDoor(BareDoor):
    """Its status is read after each page, so a removal is seen here only once it is in force."""

    people, shrank_at, locked_down_at = 0, 0.0, 0.0

    def set_lockdown(self, active: bool) -> None:
        self.locked_down_at = time.monotonic() * active  # a real door locks first, and then saves
        super().set_lockdown(active)

    def status(self) -> Status:
        status = super().status()
        if status.people < self.people:
            self.shrank_at = time.monotonic()
        self.people = status.people
        return status

    def decide(self, total: int, a_second: float) -> None:
        """Until the journal has this many entries, however often the process is started."""
        visit = DecisionBody(outcome="unknown", reason="nobody is alike enough", granted=False)
        while self.journal.last_seq < total:
            self.uplink.announce(self.journal.append(visit, self.clock.wall()))
            time.sleep(1 / a_second)


def main() -> None:
    if len(sys.argv) > 2:
        # Hundreds share a few cores here, so they look at their unchanging status less often.
        # Messages wake these loops at once, whatever the pause.
        uplink.STATUS_LOOK_S = hub_client.LOOK_S = 3.0
    doors = [TimedDoor(Path(folder)) for folder in sys.argv[1:]]
    for line in sys.stdin:
        answer: object = None
        match json.loads(line):
            case ["decide", total, a_second]:
                for door in doors:
                    threading.Thread(
                        target=door.decide, args=[total, a_second], daemon=True
                    ).start()
            case ["removed", person_id]:
                answer = [None if door.gallery.get(person_id) else door.shrank_at for door in doors]
            case ["locked down"]:
                answer = [door.locked_down_at for door in doors]
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()

"""Working a running bench, and telling what the door made of it."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from facelatch.cli.door_rules import rules_in_force
from facelatch.cli.events import as_row
from facelatch.cli.options import say
from facelatch.config import checked, open_home
from facelatch.control.bench import BenchState, Simulate
from facelatch.control.local_socket import NotRunning, call
from facelatch.control.requests import GetStatus
from facelatch.demo import SAMPLES
from facelatch.errors import FacelatchError
from facelatch.gallery.store import Gallery
from facelatch.link.journal import Journal
from facelatch.messages.log import Entry
from facelatch.messages.status import Status

MOST_TOLD = 100
LOOK_S = 0.05
SETTLE_S = 0.3  # for the door loop to turn, and the journal to be written
CLOCK_SETTLE_S = 1.0  # what waits for time is looked at twice a second
ANSWER_S, VISIT_S, CAMERA_S = 5, 20, 600
LEAVE_S = 1.5  # a visit ends once its head has been gone for a second
NO_DECISION = (
    "No visit began. The door saw no real face turned to it (a flat photo is none), "
    "or it wants a card first."
)


class Remote:
    def __init__(self, given: Path | None) -> None:
        self._home, config = open_home(given)
        self._before = self._ask()
        with closing(Gallery.read(self._home)) as gallery:
            self._rules = rules_in_force(config, gallery)
        with closing(Journal.read(self._home, "")) as journal:
            self._told_seq = journal.last_seq

    def act(self, **keys: object) -> None:
        self._ask(**keys)
        if keys.get("card") or (keys.get("keys") and self._before.cue == "waiting"):
            _wait(lambda: self._ask().cues > self._before.cues, ANSWER_S)
        time.sleep(CLOCK_SETTLE_S if keys.get("advance_s") else SETTLE_S)
        self._report(self._news())

    def show_capture(self, name: str, *, stay: bool) -> None:
        if name == "none":
            self.act(capture="")
            return
        capture = _capture(name)
        _wait(lambda: self._status().camera != "starting", CAMERA_S)
        self._ask(capture=str(capture))
        if stay:
            say(f"{name} stays before the camera until `facelatch bench face none`.")
            return
        news: list[Entry] = []

        def decided() -> bool:
            news.extend(self._news())
            now = self._ask()
            asks_for_pin = now.cues > self._before.cues and now.cue == "waiting"
            return asks_for_pin or any(entry.kind == "decision" for entry in news)

        try:
            if not _wait(decided, VISIT_S):
                say(NO_DECISION)
        finally:
            self._ask(capture="")
        time.sleep(SETTLE_S)
        self._report(news + self._news())
        time.sleep(LEAVE_S)

    def seconds_until(self, text: str) -> float:
        from facelatch.cli.bench_setup import local_time

        seconds = (local_time(text, self._rules) - self._ask().time).total_seconds()
        if seconds < 0:
            raise FacelatchError("the clock only goes forward: use `bench run --start TIME`")
        return seconds

    def show(self, *, as_json: bool = False) -> None:
        status, now = self._status(), self._ask()
        local = self._rules.local(now.time)
        if as_json:
            facts = status.model_dump(include={"lock", "contact", "mode", "alarms"})
            print(json.dumps(facts | {"cue": now.cue, "time": local.isoformat()}))
            return
        parts = [f"Lock {status.lock}", f"door {status.contact}"]
        parts += [f"last signal {now.cue}"] * (now.cue is not None)
        parts += [f"ALARM {name}" for name in status.alarms]
        say(f"{', '.join(parts)}. It is {local:%a %Y-%m-%d %H:%M:%S}.")

    def _report(self, news: list[Entry]) -> None:
        with closing(Gallery.read(self._home)) as gallery:
            names = {person.id: person.name for person in gallery.people()}
        for entry in news:
            say("  " + ": ".join(filter(None, as_row(entry, names))))
        self.show()

    def _news(self) -> list[Entry]:
        with closing(Journal.read(self._home, "")) as journal:
            news = journal.after(self._told_seq, MOST_TOLD)
        self._told_seq = news[-1].seq if news else self._told_seq
        return news

    def _ask(self, **keys: object) -> BenchState:
        try:
            state = call(self._home, checked(Simulate, keys)).bench
        except NotRunning:
            raise FacelatchError(
                f"no bench is running in {self._home.folder}: start it with `facelatch bench run`"
            ) from None
        assert state
        return state

    def _status(self) -> Status:
        status = call(self._home, GetStatus()).status
        assert status
        return status


def _capture(name: str) -> Path:
    """Read once here, so that a fault in it is the user's error and not a failed camera."""
    from facelatch.capture.reader import read_capture

    places = (Path(name), SAMPLES / "visits" / name, SAMPLES / name)
    capture = next((path for path in places if path.exists()), places[0]).absolute()
    for _ in read_capture(capture):
        pass
    return capture


def _wait(done: Callable[[], bool], limit_s: float) -> bool:
    deadline = time.monotonic() + limit_s
    while not (over := done()) and time.monotonic() < deadline:
        time.sleep(LOOK_S)
    return over

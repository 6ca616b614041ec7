"""A whole site on one machine: Mosquitto with TLS, `facelatch-hub serve`, and doors."""

import argparse
import inspect
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from typing import Any

import psutil

from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES
from facelatch.face.enrolment import Enrolment
from facelatch.fleet.joining import join
from facelatch.fleet.packing import pack
from facelatch.home import Home
from facelatch_hub import creation
from facelatch_hub.home import HubHome

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from postgres_server import Postgres

HOST = "127.0.0.1"


class Process:
    def __init__(self, log: Path, *command: str | Path) -> None:
        self._log, self._command = log, command
        self.first_words: list[Any] = []
        self.start()

    def start(self) -> None:
        with self._log.open("a") as log:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._child = subprocess.Popen(self._command, stderr=log, text=True, **pipes)
        if self.first_words:
            self.tell(*self.first_words)

    def kill(self) -> None:
        self._child.kill()
        self._child.communicate()

    def tell(self, *words: object) -> None:
        print(json.dumps(words), file=self._child.stdin, flush=True)

    def ask(self, *words: object) -> Any:
        assert self._child.stdout
        self.tell(*words)
        return json.loads(self._child.stdout.readline())

    @property
    def cpu_s(self) -> float:
        return float(sum(sum(each.cpu_times()[:2]) for each in self._with_children()))

    @property
    def peak_mb(self) -> int:
        return _peak_mb(self._child.pid)

    @property
    def web_peak_mb(self) -> int:
        return max(_peak_mb(each.pid) for each in self._with_children()[1:])

    def _with_children(self) -> list[psutil.Process]:
        process = psutil.Process(self._child.pid)
        return [process, *process.children()]


class Site:
    def __init__(self, folder: Path, database: str | None, database_pid: int | None) -> None:
        self._database_pid = database_pid
        self.folder, self.processes = folder, list[Process]()
        config: dict[str, Any] = {
            "broker": {"url": f"mqtts://{HOST}:{_free_port()}", "listen": HOST},
            "web": {"port": _free_port()},
            "database": {"url": database} if database else {},
        }
        self.home = creation.found(HubHome(folder / "hub"), config).home

    def close(self) -> None:
        for process in self.processes:
            process.kill()

    @property
    def cpu_s(self) -> float:
        return sum(process.cpu_s for process in self.processes)

    @property
    def database_cpu_s(self) -> float:
        """Of a PostgreSQL that was started for this run."""
        if self._database_pid is None:
            return 0.0
        server = psutil.Process(self._database_pid)
        total_s = float(sum(server.cpu_times()[:4]))  # with the children that have ended
        for child in server.children():
            with suppress(psutil.NoSuchProcess):
                total_s += sum(child.cpu_times()[:2])
        return total_s

    def add_doors(self, count: int) -> list[Home]:
        from facelatch_hub.common.authorisation import SYSTEM
        from facelatch_hub.doors import doors

        homes = [Home(self.folder / f"door-{number}") for number in range(count)]
        for home in homes:
            join(home, doors.add(SYSTEM, home.folder.name))
        return homes

    def add_people(self, count: int, views: int) -> int:
        """For all doors. They share three faces, which `enroll` would refuse. Returns the size."""
        from facelatch_hub.assignments import assignments
        from facelatch_hub.common.authorisation import SYSTEM, batches, changing
        from facelatch_hub.credentials import faces
        from facelatch_hub.imports import importing
        from facelatch_hub.models import Face, Person

        samples = []
        with faces.recognizing(everyone=False) as recognizer:
            for capture in islice(sorted((SAMPLES / "enroll").iterdir()), 3):
                taken = Enrolment(recognizer.enrol(read_capture(capture)).views[:views])
                packed = pack(taken.to_bytes(), datetime.now(timezone.utc))
                samples.append(faces.with_template(packed, recognizer))
        rows = "".join(f"{n},member-{n},{n + 1},All doors\n" for n in range(count))
        importing.apply(SYSTEM, f"Employee number,Name,Card,Groups\n{rows}".encode())
        for some in batches(Person.objects.values_list("pk", flat=True), 500):
            with changing(SYSTEM, SYSTEM.role) as site:
                for number, person in enumerate(Person.objects.filter(pk__in=some)):
                    faces.store(person, samples[number % len(samples)])
                assignments.assign(site, some)
        return int(Face.objects.values_list("size", flat=True)[0])

    def run_broker(self) -> Process:
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        return self.run("broker", program or "mosquitto", "-c", self.home.broker_config)

    def run_hubs(self, count: int) -> list[Process]:
        """The first also serves the web."""
        hub = Path(sys.executable).with_name("facelatch-hub"), "--home", self.home.folder
        more = [self.run("hub", *hub, "worker") for _ in range(count - 1)]
        return [self.run("hub", *hub, "serve", "--no-broker"), *more]

    def run_doors(self, homes: list[Home]) -> Process:
        script = Path(__file__).with_name("fleet_doors.py")
        return self.run("doors", sys.executable, script, *(home.folder for home in homes))

    def run(self, name: str, *command: str | Path) -> Process:
        self.processes.append(Process(self.folder / f"{name}.log", *command))
        return self.processes[-1]


def site_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database")
    parser.add_argument("--postgresql", action="store_true", help="start one for this run")
    parser.add_argument("--workers", type=int, default=1, help="more than 1 needs PostgreSQL")
    return parser


@contextmanager
def running(options: argparse.Namespace) -> Iterator[Site]:
    """In a temporary folder. If the run fails, the ends of its logs are printed."""
    with ExitStack() as later:
        folder = Path(later.enter_context(tempfile.TemporaryDirectory(prefix="facelatch-fleet-")))
        url, pid = options.database, None
        if options.postgresql:
            server = later.enter_context(closing(Postgres(durable=True)))
            url, pid = server.new_database(), server.pid
        try:
            yield later.enter_context(closing(Site(folder, url, pid)))
        except BaseException:
            for log in folder.glob("*.log"):
                print(f"--- the end of {log.name}\n{log.read_text()[-3000:]}")
            raise


def until(done: Callable[[], object], limit_s: float = 3600, look_s: float = 0.5) -> None:
    deadline = time.monotonic() + limit_s
    while not done():
        if time.monotonic() > deadline:
            raise SystemExit(f"FAILED: gave up after {limit_s:g} s on: {inspect.getsource(done)}")
        time.sleep(look_s)


def _peak_mb(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])

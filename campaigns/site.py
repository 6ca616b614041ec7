"""A hub, its Mosquitto with TLS, and doors that join it: each a process, all on loopback."""

import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, closing
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone

import hub_rig
from broker import HOST, program
from campaigns.door import Door, stored_face
from campaigns.forks import Fork
from facelatch.fleet import hub_client
from facelatch.link import uplink
from facelatch_hub.credentials import faces
from facelatch_hub.doors import fleet
from facelatch_hub.models import Person
from facelatch_hub.people import people, retention
from facelatch_hub.server import serving
from facelatch_hub.sync import gaps, gateway, recorder
from facelatch_hub.worker import threads
from postgres_server import Postgres
from waiting import eventually


def hurry() -> None:
    """Shorter pauses, and nothing else."""
    hub_client.HEARTBEAT_S, hub_client.LOOK_S, hub_client.NEWS_EVERY_S = 0.5, 0.05, 0.05
    hub_client.ASK_AGAIN_FIRST_S, hub_client.ASK_AGAIN_MAX_S = 0.2, 0.5
    uplink.RETRY_FIRST_S, uplink.RETRY_MAX_S = 0.1, 0.2
    gaps.PATIENCE_S, gaps.ASK_AGAIN_S = 0.1, 0.5
    gateway.LOOK_S, recorder.ROUNDS_EVERY_S, threads.RETRY_S = 0.03, 0.2, 0.1


def database(later: ExitStack, postgresql: bool) -> dict[str, Any]:
    """Keys of hub.toml."""
    if not postgresql:
        return {}
    return {"database": {"url": later.enter_context(closing(Postgres())).new_database()}}


class Broker:
    def __init__(self, config: Path, port: int) -> None:
        self._command, self._port = [program("mosquitto"), "-c", config], port

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        eventually(self._answers)

    def stall(self, stalled: bool) -> None:
        self._process.send_signal(signal.SIGSTOP if stalled else signal.SIGCONT)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def restart(self) -> None:
        self.kill()
        self.start()

    def _answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self._port)) == 0


class Hub(Fork):
    """Its methods run in the hub's process."""

    def live(self, stopping: threading.Event) -> None:
        serving.serve(stopping, broker=False, one_process=True)

    def enrol(self, name: str) -> None:
        with transaction.atomic():
            hub_rig.add_person(name, face="member-1")

    def erase(self, person_id: str) -> None:
        people.erase(hub_rig.ADMIN, person_id)

    def enforce_retention(self) -> None:
        retention.enforce()

    def move_clock(self, error_s: float) -> None:
        class Wrong(datetime):
            @classmethod
            def now(cls, tz: tzinfo | None = None) -> Any:
                return datetime.now(tz) + timedelta(seconds=error_s)

        timezone.datetime = Wrong


class Site:
    def __init__(self, later: ExitStack, logs: Path, homes: Path, **config: Any) -> None:
        hurry()
        self._later, self.logs = later, logs
        self.rig = hub_rig.Rig.new(homes, **config)
        stored_face()  # made once, before the forks
        hub_rig.sample_face("member-1")
        with faces.recognizing(everyone=False):
            pass
        self.home = self.rig.hub.home
        self.broker = Broker(self.home.broker_config, self.rig.hub.mqtt.port)
        self.hub = Hub(logs / "hub.log")
        later.callback(self.rig.close)

    def join(self, name: str, witness: Path | None = None) -> Door:
        door = Door(self.rig.joined_home(name), self.logs / f"{name}.log", witness)
        self._later.callback(door.kill)
        return door

    def start(self) -> None:
        self.broker.start()
        self._later.callback(self.broker.kill)
        self._later.callback(self.hub.kill)
        self.hub.start()

    def holds(self) -> set[str]:
        return {str(one) for one in Person.objects.values_list("pk", flat=True)}

    def alerts(self) -> set[str]:
        return {alert.kind for alert in fleet.open_alerts()}

    def await_in_step(self, door: Door) -> None:
        eventually(lambda: self.hub.pid and door.pid and self.rig.view().sync == "in step")
        eventually(lambda: door.holds() == self.holds())

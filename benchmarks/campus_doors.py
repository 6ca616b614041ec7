"""The doors of `campus.py`: a process that runs many, and answers a line of JSON with another.

Each has its own TLS connection and keys, and seals, opens and parses the real messages. In place
of a gallery it keeps its digests, and the fingerprints of the few people who will be removed.
"""

import json
import os
import random
import resource
import secrets
import selectors
import sys
import time
from collections import deque
from datetime import datetime, timezone
from pathlib import Path
from uuid import UUID

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from pydantic import TypeAdapter

from facelatch.config import MqttSettings
from facelatch.fleet import hub_client
from facelatch.fleet.limits import DEFAULTS
from facelatch.fleet.seal import Keyring, Seal, SecretKeys, read_envelope
from facelatch.link.session import dial
from facelatch.messages.directions import TO_DOOR
from facelatch.messages.policy import Adjustments, Policy
from facelatch.messages.sealed import Part, PublicKeys, to_door, to_hub
from facelatch.messages.status import Status, Timings
from facelatch.messages.sync import Page, Position, Report, bucket_of

TICK_S = 0.25
MODEL = "0" * 12
IN_FORCE = Adjustments(**DEFAULTS)


class Start(Part):
    """A door that has joined, and holds what it should."""

    name: str
    board: str
    keys: SecretKeys
    hub: PublicKeys
    mqtt: MqttSettings
    digests: list[int]
    watched: dict[UUID, int]


STARTS = TypeAdapter(list[Start])


class LightDoor:
    """It reports when the daemon's hub client would."""

    def __init__(self, start: Start, owing: deque["LightDoor"]) -> None:
        self._owing = owing
        self._seal = Seal(start.name, start.board, Keyring(start.keys), start.hub)
        self._digests, self._watched = start.digests, start.watched
        self._watching = {one: bucket_of(one) for one in start.watched}
        self._position, self._policy, self._challenge = Position(), Policy(), ""
        self._run, self._nonce, self._serial = secrets.token_hex(16), secrets.token_hex(16), 0
        self._answered, self._patience_s = False, hub_client.ASK_AGAIN_FIRST_S
        self._reported_s = 0.0
        self.report_at_s = time.monotonic() + random.uniform(5, 5 + hub_client.HEARTBEAT_S)
        self.locked_at, self.removed_at = 0.0, dict[UUID, float]()
        self.client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
        self.client.on_message = lambda _client, _data, message: self._hear(message.payload)
        self.socket = dial(self.client, start.mqtt, 600)
        self.client.subscribe(to_door(start.name, start.board), qos=1)

    def report(self) -> None:
        self._reported_s, self._serial = time.monotonic(), self._serial + 1
        self.report_at_s = self._reported_s + self._patience_s
        self._patience_s = min(2 * self._patience_s, hub_client.ASK_AGAIN_MAX_S)
        if self._answered:
            self._nonce, self._answered = secrets.token_hex(16), False
        status = Status(
            door=self._seal.door,
            software="light",
            lock="locked",
            contact="none",
            mode="lockdown" if self._policy.lockdown else "normal",
            camera="ok",
            clock="trusted",
            broker="connected",
            model=MODEL,
            gallery_version=0,
            people=0,
            backlog=0,
            timings=Timings(),
            alarms={},
        )
        report = Report(
            status=status,
            policy=self._policy,
            in_force=IN_FORCE,
            own_model=MODEL,
            people=0,
            allows=(),
            time=datetime.now(timezone.utc),
            connection=self._run,
            connected_s=0,
            journal_id=self._run,
            sent_seq=0,
            run=self._run,
            serial=self._serial,
            challenge=self._challenge,
            nonce=self._nonce,
            position=self._position,
            digests=tuple(self._digests),
            faces_lacking=0,
        )
        self.client.publish(to_hub(self._seal.door), self._seal.close(report, "to-hub"))

    def _hear(self, payload: bytes) -> None:
        page = self._seal.open(read_envelope(payload), "to-door", TO_DOOR)
        if not isinstance(page, Page) or page.nonce != self._nonce:
            return
        before = self._state()
        if page.policy.lockdown != self._policy.lockdown:
            self.locked_at = time.monotonic() * page.policy.lockdown
        self._position, self._policy, self._challenge = page.position, page.policy, page.challenge
        if page.removals or page.buckets:
            self._store(page)
        self._answered, self._patience_s = True, hub_client.BUSY_HUB_S
        self.report_at_s = self._reported_s + hub_client.HEARTBEAT_S
        if self._state() != before:
            if page.buckets:  # at once, as a real door does: its next page may be a lockdown
                self.report()
            else:
                self._nonce, self._answered = secrets.token_hex(16), False
                self._owing.append(self)

    def _state(self) -> object:
        return self._position, self._policy, self._challenge, list(self._digests)

    def _store(self, page: Page) -> None:
        held = set(self._watched)
        for one in held.intersection(page.removals):
            self._digests[bucket_of(one)] -= self._watched.pop(one)
        for bucket in page.buckets:
            fingerprints = {member.id: member.fingerprint for member in bucket.members}
            self._digests[bucket.number] = sum(fingerprints.values())
            for one in (one for one, number in self._watching.items() if number == bucket.number):
                self._watched.pop(one, None)
                if one in fingerprints:
                    self._watched[one] = fingerprints[one]
        self.removed_at |= dict.fromkeys(held - self._watched.keys(), time.monotonic())

    def removal(self, person_id: UUID) -> float | None:
        """When it removed them, though it may have them back as refused. 0 if it never had them."""
        return self.removed_at.get(person_id, None if person_id in self._watched else 0.0)


def _answer(doors: list[LightDoor], line: bytes) -> object:
    match json.loads(line):
        case ["locked down"]:
            return [door.locked_at for door in doors]
        case ["removed", text]:
            person_id = UUID(text)
            return [door.removal(person_id) for door in doors]
    return None


def main() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    owing = deque[LightDoor]()  # a report
    starts = STARTS.validate_json(Path(sys.argv[1]).read_bytes())
    doors = [LightDoor(each, owing) for each in starts]
    selector, tick_s = selectors.DefaultSelector(), 0.0
    selector.register(sys.stdin, selectors.EVENT_READ)
    for door in doors:
        selector.register(door.socket, selectors.EVENT_READ, door)
    while True:
        ready = selector.select(0 if owing else TICK_S)
        if owing and not ready:  # no real door's page waits for another door's report
            owing.popleft().report()
        for key, _ in ready:
            if key.data:
                key.data.client.loop_read()
                while key.data.socket.pending():
                    key.data.client.loop_read()
                key.data.client.loop_write()
            elif line := os.read(0, 1000):
                print(json.dumps(_answer(doors, line)), flush=True)
            else:
                return
        if (now_s := time.monotonic()) >= tick_s:
            tick_s = now_s + TICK_S
            for door in doors:
                if door.client.want_write():
                    door.client.loop_write()
                if now_s >= door.report_at_s:
                    door.report()


if __name__ == "__main__":
    main()

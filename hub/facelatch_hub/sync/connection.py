"""The hub's end of the broker. It is used from one thread, and reconnects when next asked."""

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from facelatch.link.session import LinkDown, dial
from facelatch.messages.directions import ToDoor
from facelatch.messages.sealed import to_door
from facelatch_hub.boot import current
from facelatch_hub.models import Board

log = logging.getLogger(__name__)

KEEPALIVE_S = 60
WAIT_S = 10
MOST_MESSAGES, MOST_BYTES = 1000, 20_000_000


class Heard(NamedTuple):
    door: str
    leaf: str
    payload: bytes


class Connection:
    def __init__(self, leaves: Sequence[str], on_open: Callable[[], None] = lambda: None) -> None:
        self._leaves = leaves
        self._on_open = on_open
        self._client: Client | None = None
        self._heard: list[Heard] = []
        self._answers: dict[int, ReasonCode] = {}
        self.opened_at: float | None = None
        self.fault: str | None = None

    def gather(self, wait_s: float, most: int = MOST_MESSAGES) -> list[Heard]:
        """Whatever has come, having waited this long for the first."""
        if self._client is None:
            self._open()
        size, idle = 0, 0
        self._pump(0 if self._heard else wait_s)
        while idle < 3 and len(self._heard) < most and size < MOST_BYTES:
            before = len(self._heard)
            self._pump(0)
            size += sum(len(each.payload) for each in self._heard[before:])
            idle = 0 if len(self._heard) > before else idle + 1
        heard, self._heard = self._heard, []
        return heard

    def send(self, topic: str, payload: str) -> None:
        """At most once. It returns when the socket has taken it, so nothing piles up here."""
        client = self._connected()
        client.publish(topic, payload)
        self._until(lambda: not client.want_write())

    def send_sealed(self, board: Board, message: ToDoor) -> None:
        """Nothing can be sealed for a board that has yet to say hello."""
        if seal := board.seal:
            self.send(to_door(seal.door, seal.board), seal.close(message, "to-door"))

    def deliver(self, topic: str, payload: str, *, retain: bool = False) -> bool:
        """Whether the broker accepted it."""
        self._answers.clear()
        sent = self._connected().publish(topic, payload, qos=1, retain=retain)
        self._until(lambda: sent.mid in self._answers)
        return not self._answers[sent.mid].is_failure

    def close(self) -> None:
        client, self._client, self.opened_at = self._client, None, None
        if client and (connection := client.socket()):
            client.disconnect()
            connection.close()

    def _open(self) -> None:
        settings = current().mqtt
        five = settings.version == "5"
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id=f"facelatch-hub-{secrets.token_hex(8)}",  # so no door can guess and oust it
            protocol=MQTTProtocolVersion.MQTTv5 if five else MQTTProtocolVersion.MQTTv311,
            reconnect_on_failure=False,
        )
        client.on_message = self._on_message
        client.on_connect = lambda _c, _d, _flags, code, _p: self._answers.update({0: code})
        client.on_publish = lambda _c, _d, mid, code, _p: self._answers.update({mid: code})
        client.on_subscribe = lambda _c, _d, mid, codes, _p: self._answers.update({mid: codes[0]})
        self._answers.clear()
        try:
            dial(client, settings, KEEPALIVE_S)
        except LinkDown as error:
            raise self._down(str(error)) from None
        self._await(0, "the connection")
        # Workers can share the load only where they share a database server.
        share = "$share/facelatch-hub/" if five and current().config.database.url else ""
        for leaf in self._leaves:
            self._await(client.subscribe(f"{share}facelatch/+/{leaf}", qos=1)[1] or 0, leaf)
        self.opened_at, self.fault = time.monotonic(), None
        self._on_open()

    def _await(self, mid: int, what: str) -> None:
        self._until(lambda: mid in self._answers)
        if self._answers[mid].is_failure:
            raise self._down(f"it refuses {what}: {self._answers[mid]}")

    def _until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + WAIT_S
        while not done():
            if time.monotonic() > deadline:
                raise self._down("it stopped answering")
            self._pump(0.1)

    def _pump(self, wait_s: float) -> None:
        if self._connected().loop(wait_s) != MQTTErrorCode.MQTT_ERR_SUCCESS:
            welcome = self._answers.get(0)
            refused = welcome is not None and welcome.is_failure
            raise self._down(f"it refuses the hub: {welcome}" if refused else "the link was lost")

    def _connected(self) -> Client:
        if self._client is None:
            raise LinkDown(self.fault)
        return self._client

    def _down(self, why: str) -> LinkDown:
        self.close()
        settings = current().mqtt
        self.fault = f"broker {settings.host}:{settings.port}: {why}"
        return LinkDown(self.fault)

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        parts = message.topic.split("/")
        if len(parts) == 3 and not message.retain:  # a retained one is old news
            self._heard.append(Heard(parts[1], parts[2], bytes(message.payload)))

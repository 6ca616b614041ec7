"""One connection to the broker, from its first packet to its loss.

A new connection gets a new client, so nothing that paho queued in memory is ever sent late.
Every callback runs inside `pump`, on the caller's thread.
"""

import os
import select
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from facelatch.config import ConfigError, MqttSettings, read_text
from facelatch.errors import FacelatchError
from facelatch.key_wrap import binding_of, unwrap
from facelatch.messages.base import topic
from facelatch.messages.sealed import MAX_PACKET_BYTES
from facelatch.messages.status import Availability

KEEPALIVE_S = 15
ANSWER_WAIT_S = 10.0
UNACKNOWLEDGED_MS = 5000
UNSUPPORTED_VERSION = 0x84
NO_ANSWER = "no MQTT answer: check the port, TLS, certificate and mqtt.version"


class LinkDown(Exception):
    """The broker cannot be reached, turned us away, or went silent."""


class VersionRefused(LinkDown):
    pass


class _Awaited(NamedTuple):
    topic: str
    sent_s: float
    answered: Callable[[bool], None]


class _GreedySocket(ssl.SSLSocket):
    """TLS takes 16 KB a call, and paho copies the whole rest of a packet before each."""

    def send(self, data: Any, flags: int = 0) -> int:
        rest = memoryview(data)
        sent = super().send(rest, flags)
        with suppress(ssl.SSLWantWriteError, ssl.SSLWantReadError):
            while sent < len(rest):
                sent += super().send(rest[sent:], flags)
        return sent


def tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
    """The broker's certificate and name are always verified."""
    if not settings.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError:
        raise ConfigError(f"mqtt.ca_file: {settings.ca_file} holds no PEM certificate") from None
    context.sslsocket_class = _GreedySocket
    if settings.cert_file:
        try:
            with _plain(settings.cert_file) as cert_file, _plain(settings.key_file) as key_file:
                context.load_cert_chain(cert_file, key_file, password="")
        except (OSError, ConfigError):
            raise ConfigError(
                "mqtt.cert_file and mqtt.key_file are not a PEM certificate and its unencrypted key"
            ) from None
    return context


@contextmanager
def _plain(path: Path | None) -> Iterator[Any]:
    """`ssl` reads only files, so one that is bound to the board is unwrapped into memory."""
    if path is None or binding_of(stored := read_text(path)) == "none":
        yield path
        return
    with os.fdopen(os.memfd_create("key"), "w") as memory:
        print(unwrap(stored, path), file=memory, flush=True)
        yield f"/proc/self/fd/{memory.fileno()}"


def dial(client: Client, settings: MqttSettings, keepalive_s: int) -> Any:
    """Returns the socket. Credentials are read each time, so renewed ones need no restart."""
    limits = None
    if client.protocol == MQTTProtocolVersion.MQTTv5:  # paho would take in 256 MB
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MAX_PACKET_BYTES
    try:
        if context := tls_context(settings):
            client.tls_set_context(context)
        if settings.username:
            client.username_pw_set(settings.username, settings.read_password())
        client.connect(settings.host, settings.port, keepalive_s, properties=limits)
    except (OSError, FacelatchError) as error:
        raise LinkDown(getattr(error, "strerror", None) or str(error)) from None
    connection: Any = client.socket()
    if connection is None:  # it hung up before our first packet, as on a bad certificate
        raise LinkDown(NO_ANSWER)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


class Session:
    def __init__(self, settings: MqttSettings, door: str, version: str, suffix: str = "") -> None:
        self._settings = settings
        self._availability = topic(door, "availability")
        self._welcome: ReasonCode | None = None
        self._awaited: dict[int, _Awaited] = {}
        self.refused: dict[str, str] = {}  # by topic; only MQTT 5 tells
        self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id=f"facelatch-{door}{suffix}",
            protocol=MQTTProtocolVersion.MQTTv5 if version == "5" else MQTTProtocolVersion.MQTTv311,
            reconnect_on_failure=False,
        )
        self._client.on_connect = self._on_connect
        self._client.on_publish = self._on_publish

    def open(self) -> None:
        client = self._client
        client.will_set(self._availability, _availability("offline"), qos=1, retain=True)
        connection = dial(client, self._settings, KEEPALIVE_S)
        # Else the kernel would deliver a decision minutes late, once a pulled cable is back.
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNACKNOWLEDGED_MS)
        deadline = time.monotonic() + ANSWER_WAIT_S
        while self._welcome is None:
            failed = client.loop(0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS
            if self._welcome is None and (failed or time.monotonic() > deadline):
                raise LinkDown(NO_ANSWER)
        if self._welcome.is_failure:
            refusal = VersionRefused if self._welcome.value == UNSUPPORTED_VERSION else LinkDown
            raise refusal(f"it refused the connection: {self._welcome}")
        self.publish(self._availability, _availability("online"), retain=True)

    def close(self) -> None:
        """Say goodbye if the broker still listens; if not, the last will says it."""
        if self._client.is_connected():
            self._client.publish(self._availability, _availability("offline"), qos=1, retain=True)
            self._client.disconnect()
        if connection := self._client.socket():
            connection.close()
        del self._client  # it holds two more sockets, and its callbacks hold us

    def pump(self, wait_s: float, bell: socket.socket | None = None) -> None:
        """Waits for the broker, or for another thread to make `bell` readable."""
        connection: Any = self._client.socket()
        if bell and connection and not self._client.want_write():
            if not (isinstance(connection, ssl.SSLSocket) and connection.pending()):
                select.select([connection, bell], [], [], wait_s)
            wait_s = 0
        if self._client.loop(wait_s) != MQTTErrorCode.MQTT_ERR_SUCCESS:
            raise LinkDown(self.refusal or "the connection was lost")  # some brokers hang up on one
        if self.silence_s > ANSWER_WAIT_S:
            raise LinkDown("it stopped answering")

    @property
    def refusal(self) -> str | None:
        return next((f"it refuses {name}: {why}" for name, why in self.refused.items()), None)

    @property
    def settled(self) -> bool:
        return not self._awaited

    @property
    def silence_s(self) -> float:
        """How long the oldest unanswered message has waited."""
        now = time.monotonic()
        return now - min((each.sent_s for each in self._awaited.values()), default=now)

    def publish(
        self,
        name: str,
        payload: str,
        *,
        retain: bool = False,
        answered: Callable[[bool], None] = lambda _: None,
    ) -> None:
        """`answered` is told whether the broker accepted it."""
        sent = self._client.publish(name, payload, qos=1, retain=retain)
        self._awaited[sent.mid] = _Awaited(name, time.monotonic(), answered)

    def publish_live(self, name: str, payload: str) -> None:
        """At QoS 0, which brokers do not keep for a listener who is away."""
        self._client.publish(name, payload, qos=0)

    def subscribe(self, name: str, heard: Callable[[bytes], None]) -> None:
        def on_message(_client: Client, _data: Any, message: MQTTMessage) -> None:
            heard(bytes(message.payload))

        self._client.message_callback_add(name, on_message)
        self._client.subscribe(name)

    def receive(self, name: str, heard: Callable[[bytes, bool], None]) -> None:
        """`heard` is also told whether it is retained. MQTT 5 tells that even of a live one."""

        def on_message(_client: Client, _data: Any, message: MQTTMessage) -> None:
            heard(bytes(message.payload), bool(message.retain))

        five = self._client.protocol == MQTTProtocolVersion.MQTTv5
        options = SubscribeOptions(retainAsPublished=True) if five else None
        self._client.message_callback_add(name, on_message)
        self._client.subscribe(name, options=options)

    def _on_connect(self, _c: Client, _data: Any, _flags: Any, code: ReasonCode, _p: Any) -> None:
        self._welcome = code

    def _on_publish(self, _c: Client, _data: Any, mid: int, code: ReasonCode, _p: Any) -> None:
        if awaited := self._awaited.pop(mid, None):
            self.refused.pop(awaited.topic, None)
            if code.is_failure:
                self.refused[awaited.topic] = str(code)
            awaited.answered(not code.is_failure)


def _availability(state: Any) -> str:
    return Availability(state=state).model_dump_json()

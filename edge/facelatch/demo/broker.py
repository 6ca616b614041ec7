"""A broker inside this process, on loopback, and a subscriber to it."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from facelatch.errors import FacelatchError

HOST = "127.0.0.1"
WAIT_S, STOP_S = 30, 2


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Yields its port. It speaks MQTT 3.1.1 only."""
    try:
        from amqtt.broker import Broker
    except ImportError:
        raise FacelatchError("the demo needs its broker: install facelatch[demo]") from None
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Any:
        broker = Broker(settings)
        await broker.start()
        return broker

    async def stop() -> None:
        # On Python 3.12 amqtt's shutdown often never ends, and by now it holds nothing of use.
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(broker.shutdown(), STOP_S)

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result(WAIT_S)
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result(WAIT_S)
        loop.call_soon_threadsafe(loop.stop)


@contextmanager
def subscribed(port: int, topics: str, heard: Callable[[str, bytes], None]) -> Iterator[None]:
    ready = threading.Event()

    def on_message(_client: Client, _data: Any, message: MQTTMessage) -> None:
        heard(message.topic, bytes(message.payload))

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = on_message
    client.connect(HOST, port)
    client.subscribe(topics, qos=1)
    client.loop_start()
    try:
        if not ready.wait(WAIT_S):
            raise FacelatchError("the demo's broker does not answer")
        yield
    finally:
        client.disconnect()
        client.loop_stop()

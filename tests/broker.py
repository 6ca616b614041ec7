"""A real Mosquitto on loopback, and listeners that keep their session when it restarts."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from waiting import eventually

HOST = "127.0.0.1"


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(
        f"{name} is not installed"
    )


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


class Mosquitto:
    """`port` is open to all. `guarded_port` has the settings given to `guard`."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.port, self.guarded_port = folder, free_port(), free_port()
        self.url = f"mqtt://{HOST}:{self.port}"
        self.process = None
        self._program = program("mosquitto")
        self.more_config = ""
        self._listeners = []

    def guard(self, **settings):
        lines = [f"{key} {value}" for key, value in settings.items()]
        self.more_config = "\n".join([f"listener {self.guarded_port} {HOST}", *lines])

    def start(self):
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nlog_dest none\n"
            f"persistence true\npersistence_location {self.folder}/\nmax_queued_messages 0\n"
            f"set_tcp_nodelay true\n"
            f"listener {self.port} {HOST}\nallow_anonymous true\n{self.more_config}\n"
        )
        self.process = subprocess.Popen([self._program, "-c", config])
        eventually(self._answers)
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()
            self.process = None

    def listen(self, topics="#"):
        self._listeners.append(Listener(self.port, topics, f"listener-{len(self._listeners)}"))
        return self._listeners[-1]

    def close(self):
        for listener in self._listeners:
            listener.client.disconnect()
        self.stop()

    def _answers(self):
        assert self.process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


class Listener:
    def __init__(self, port, topics, name):
        self.messages = []
        subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect(HOST, port)
        self.client.subscribe(topics, qos=1)
        self.client.loop_start()
        assert subscribed.wait(60)

    def on(self, leaf):
        """The JSON received so far on topics that end so."""
        return [json.loads(m.payload) for m in self.messages if m.topic.endswith(f"/{leaf}")]

    def latest(self, leaf):
        return (self.on(leaf) or [{}])[-1]

    def log(self):
        """Each entry once, in the order of first arrival."""
        return list(
            {(entry["journal_id"], entry["seq"]): entry for entry in self.on("log")}.values()
        )

    def events(self):
        return [entry["event"] for entry in self.log() if entry["kind"] == "event"]

"""A default door and hub, as the real commands, with every connection and new file traced.

Someone is enrolled at each, faces are synced and recognised, and both are backed up. Then all that
was printed, published, answered or left on disk is searched for those faces.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

import hub_rig
from broker import HOST, program
from campaigns.site import Broker
from facelatch.capture.reader import read_capture
from facelatch.config import MqttSettings, open_home
from facelatch.demo import SAMPLES
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.session import tls_context
from facelatch_hub.accounts import accounts
from facelatch_hub.backups import backup
from facelatch_hub.models import Event
from waiting import eventually

PASSPHRASE = "a passphrase for the campaign"
CAPTURES = SAMPLES / "enroll" / "member-1", SAMPLES / "enroll" / "member-2"
VISITS = SAMPLES / "visits" / "member-1", SAMPLES / "visits" / "stranger"
TRACED = "connect,sendto,sendmsg,sendmmsg,bind,openat,?open,?creat"
PIECE = 24


class Faces:
    """Pieces of faces, in every form in which the product holds one."""

    def __init__(self, forms: Iterable[bytes]) -> None:
        self._pieces: set[bytes] = set()
        for form in forms:
            pieces = (form[at : at + PIECE] for at in range(0, len(form) - PIECE, PIECE))
            self._pieces |= {piece for piece in pieces if len(set(piece)) > PIECE // 3}

    def found_in(self, data: bytes) -> bool:
        """Raw, in hex or base64 however nested, or as any long list of numbers."""
        if any(data[at : at + PIECE] in self._pieces for at in range(len(data))):
            return True
        if re.search(rb"(?:-?\d+\.?\d*(?:e-?\d+)?[, \n]+){40}", data):
            return True
        return any(map(self.found_in, _decoded(data)))


def _decoded(data: bytes) -> Iterator[bytes]:
    for run in re.findall(rb"[\w+/-]{100,}", data):
        yield base64.urlsafe_b64decode(run[: len(run) // 4 * 4])
        with suppress(ValueError):
            yield bytes.fromhex(run.decode())


class Commands:
    """Each runs under strace, with a temporary folder and a user's home of its own."""

    def __init__(self, folder: Path, later: ExitStack) -> None:
        self._folder, self._later, self._count = folder, later, 0
        for name in ("traces", "printed", "temporary", "user"):
            (folder / name).mkdir()

    def start(self, name: str, home: Path, *words: object) -> "subprocess.Popen[bytes]":
        folder, self._count = self._folder, self._count + 1
        trace = [program("strace"), "-f", "--seccomp-bpf", "-qq", "-s0", "-e", f"trace={TRACED}"]
        line = [Path(sys.executable).with_name(name), "--home", home, *words]
        own = {"TMPDIR": folder / "temporary", "HOME": folder / "user", "PATH": os.environ["PATH"]}
        with (folder / "printed" / str(self._count)).open("w") as output:
            process = subprocess.Popen(
                [*trace, "-o", folder / "traces" / str(self._count), *map(str, line)],
                env={"FACELATCH_PASSPHRASE": PASSPHRASE, **own},
                stdout=output,
                stderr=output,
            )
        self._later.callback(_stop, process)
        return process

    def run(self, name: str, home: Path, *words: object) -> None:
        status = self.start(name, home, *words).wait()
        assert status == 0, (self._folder / "printed" / str(self._count)).read_text()

    def traces(self) -> str:
        return "".join(path.read_text() for path in (self._folder / "traces").iterdir())


def _stop(strace: "subprocess.Popen[bytes]") -> None:
    if strace.poll() is None:
        for traced in psutil.Process(strace.pid).children():
            traced.terminate()
        strace.wait()


def run(folder: Path) -> None:
    with ExitStack() as later:
        rig = hub_rig.Rig.new(folder)
        later.callback(rig.close)
        commands, hub, door = Commands(folder, later), rig.hub.home.folder, Home(folder / "door")
        commands.run("facelatch", door.folder, "enroll", "member-2", CAPTURES[1])
        commands.run("facelatch", door.folder, "people", "export", folder / "door.backup")
        forms = list(_faces_at(door))
        shutil.copytree(door.folder, folder / "door-alone")
        door.gallery.unlink()

        rig.joined_home("front", home=door)
        person = hub_rig.add_person("member-1")
        hub_rig.people.record_consent(hub_rig.ADMIN, person.pk)
        broker = Broker(rig.hub.home.broker_config, rig.hub.mqtt.port)
        broker.start()
        later.callback(broker.kill)
        heard = _listen(later, rig.hub.mqtt, open_home(door.folder)[1].mqtt)
        serving = commands.start("facelatch-hub", hub, "serve", "--no-broker")
        commands.run("facelatch-hub", hub, "enroll", "member-1", CAPTURES[0], "--yes")
        with door.config.open("a") as config:
            config.write(f"[camera]\nsource = {json.dumps([str(each) for each in VISITS])}\n")
        eventually(hub_rig.fleet.worker_is_up)
        while not Event.objects.filter(result="granted").exists():  # until the face has arrived
            commands.run("facelatch", door.folder, "run")
            eventually(lambda: Event.objects.filter(what="stopped").exists())
        answers = list(_api_answers(rig, f"people/{person.pk}"))
        backup.create(hub_rig.ADMIN, folder / "hub.backup", PASSPHRASE)
        forms += _faces_at(door)
        _stop(serving)

        _check_traces(commands.traces(), folder, rig.hub.mqtt.port, rig.hub.config.web.port)
        faces = Faces([*forms, *_frames()])
        _check_search(faces, forms[0])
        topics = {topic for topic, _ in heard}
        assert {"decision", "log", "status", "to-hub", "to-door"} <= {
            part for topic in topics for part in topic.split("/")
        }
        files = [(str(path), path.read_bytes()) for path in folder.rglob("*") if path.is_file()]
        for what, found in (("messages", heard), ("API answers", answers), ("files", files)):
            leaks = {name for name, data in found if faces.found_in(data)}
            assert not leaks, f"a face is readable in {leaks}"
            print(f"no face in {len(found)} {what}, {sum(len(d) for _, d in found):,} bytes")


def _faces_at(home: Home) -> Iterator[bytes]:
    with closing(Gallery.read(home)) as gallery:
        for table in ("enrolments", "signatures"):
            rows = gallery.database.run(f"SELECT data FROM {table}")
            assert rows
            yield from (form for (data,) in rows for form in (data, zlib.compress(data)))


def _frames() -> Iterator[bytes]:
    for capture in (*CAPTURES, *VISITS):
        yield from (path.read_bytes()[100:] for path in capture.rglob("*.png"))
        for frame in read_capture(capture):
            yield frame.depth.tobytes()
            yield frame.picture.pixels.tobytes() if frame.picture else b""


def _check_search(faces: Faces, face: bytes) -> None:
    """It must find what is planted, or its silence would mean nothing."""
    part = face[20_001:21_001]
    twice = base64.urlsafe_b64encode(b'{"face":"%s"}' % base64.b64encode(part))
    for planted in (part, part.hex().encode(), twice, str(list(part)).encode()):
        assert faces.found_in(b"a line: " + planted)


def _check_traces(traces: str, folder: Path, broker_port: int, web_port: int) -> None:
    reached, listening, pairing = set(), set(), set()
    for line in traces.splitlines():
        if found := re.search(r'^(\d+) +(\w+)\(.*sin6?_port=htons\((\d+)\).*?"([^"]+)"', line):
            thread, call, address = found[1], found[2], (found[4], int(found[3]))
            if call == "bind" and address == (HOST, 0):  # paho is making itself a pair of sockets
                pairing.add(thread)
            elif thread in pairing and address[0] == HOST:
                pairing.remove(thread)
            elif address[1]:  # a client binds to port 0 before it connects
                (listening if call == "bind" else reached).add(address)
    reached.discard((HOST, web_port))  # how the web server wakes itself to stop
    assert reached == {(HOST, broker_port)}, f"connections to {reached}"
    assert listening == {(HOST, web_port)}, f"listening on {listening}"
    print("connections: to the broker alone; listening: the hub's web port, on loopback")

    written = set(re.findall(r'"(/[^"]*)", [^)\n]*O_(?:WRONLY|RDWR)', traces))
    outside = {path for path in written if not path.startswith((str(folder), "/dev/"))}
    strays = {path for path in outside if "__pycache__" not in path}  # compiled code
    temporary = {path for path in written if path.startswith(str(folder / "temporary"))}
    assert written and not strays and not temporary, f"written: {strays | temporary}"
    print(f"{len(written - outside)} files opened for writing: no temporary one, none elsewhere")


def _listen(later: ExitStack, *logins: MqttSettings | None) -> list[tuple[str, bytes]]:
    """Between them, the hub's and the door's certificates may read every topic."""
    heard: list[tuple[str, bytes]] = []
    for login in filter(None, logins):
        client, subscribed = Client(CallbackAPIVersion.VERSION2), list[object]()
        client.tls_set_context(tls_context(login))
        client.on_message = lambda _c, _d, message: heard.append((message.topic, message.payload))
        client.on_subscribe = lambda *_, told=subscribed: told.append(True)
        client.connect(login.host, login.port)
        client.subscribe("#")
        client.loop_start()
        later.callback(client.disconnect)
        eventually(subscribed.copy)
    return heard


def _api_answers(rig: hub_rig.Rig, person: str) -> Iterator[tuple[str, bytes]]:
    token = accounts.add_token(hub_rig.ADMIN, "campaign", "administrator")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for path in (person, f"{person}/export", "people", "doors", "events", "audit"):
        url = f"{rig.hub.config.web.url}/api/v1/{path}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
        with direct.open(request) as response:
            yield path, response.read()

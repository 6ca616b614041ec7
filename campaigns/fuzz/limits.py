"""Input just past each limit, and input within the limits that is shaped to be slow."""

import gzip
import io
import json
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from campaigns.fuzz.spoil import Reader
from facelatch.capture import folder as capture_folder
from facelatch.capture.mesh import MAX_MESH_BYTES
from facelatch.capture.reader import read_capture
from facelatch.config import MAX_CONFIG_BYTES
from facelatch.fleet.joining import read_invitation
from facelatch.home import Home
from facelatch.messages.sealed import MAX_PACKET_BYTES
from facelatch.model import FILES, MANIFEST, MAX_BYTES
from facelatch_hub.stafflist import records

HEADINGS = b"Employee number,Name,Valid until\n"


@dataclass(frozen=True)
class Trial:
    name: str
    read: Callable[[bytes], object]
    make: Callable[[], bytes]
    refusal: str | None  # words that it must hold; None if the input must be taken


def trials(readers: Mapping[str, Reader], folder: Path) -> Iterator[Trial]:
    def trial(reader: str, what: str, make: Callable[[], bytes], refusal: str | None) -> Trial:
        return Trial(f"{reader}: {what}", readers[reader].read, make, refusal)

    def changed(reader: str, key: str, value: object) -> Callable[[], bytes]:
        return lambda: json.dumps(json.loads(readers[reader].samples[0]) | {key: value}).encode()

    most = MAX_CONFIG_BYTES
    for name in ("config.toml", "hub.toml", "invitation.json"):
        yield trial(name, "too large", lambda: b" " * (most + 1), "limit")
    endless = Home(folder, key_elsewhere=Path("/dev/zero"))
    yield Trial("a key: endless", lambda _: endless.key(), bytes, "damaged")
    yield trial("config.toml", "deep", lambda: b"a = " + b"[" * (most - 4), "TOML")
    yield trial("config.toml", "one long key", lambda: b"a." * (most // 2 - 3) + b"a=1", "TOML")
    yield trial("config.toml", "many keys", lambda: _lines("a.k{} = 1\n", most), "unknown key")
    yield trial("config.toml", "many tables", lambda: _lines("[a.k{}]\n", most), "unknown key")
    yield Trial(
        "invitation.json: endless", lambda _: read_invitation(Path("/dev/zero")), bytes, "limit"
    )

    yield trial("intrinsic.json", "too large", lambda: b" " * 65_537, "65,536")
    yield trial("intrinsic.json", "deep", lambda: b"[" * 65_536, "not JSON")
    yield trial("intrinsic.json", "too wide", changed("intrinsic.json", "width", 4097), "limits")
    png = readers["depth/00000.png"].samples[0]
    yield trial("depth/00000.png", "a bomb", lambda: _resized(png, 60_000), "too large")
    yield Trial("a capture: too many frames", lambda _: _long_capture(folder), bytes, "10,000")
    yield trial("mesh.obj", "too large", lambda: bytes(MAX_MESH_BYTES + 1), "100 MB")
    yield trial(
        "mesh.wrl", "deep", lambda: b"#VRML V2.0 utf8\n" + b"Group { children [" * 999, "64"
    )
    yield trial("mesh.wrl", "a bomb", lambda: gzip.compress(bytes(10**7)) * 200, "100")

    yield trial("packed face", "a bomb", lambda: zlib.compress(bytes(10**7)), "250,000")
    yield trial(
        "enrolment", "too many views", lambda: b"FLEN\1\0\6\0" + bytes(6 * 46_605), "damaged"
    )
    yield trial(MANIFEST, "too large", lambda: b" " * (MAX_BYTES + 1), "10,000,000")
    yield trial("model bundle", "a bomb", _model_bomb, "10,000,000")

    for name in ("envelopes to a door", "envelopes to the hub"):
        yield trial(name, "too large", lambda: b" " * (MAX_PACKET_BYTES + 1), "2,000,000")
        yield trial(name, "deep", lambda: b"[" * MAX_PACKET_BYTES, "no envelope")
    removals = changed("messages to a door", "removals", ["0" * 32] * 1001)
    yield trial("messages to a door", "too many removals", removals, "not understood")
    allows = changed("messages to the hub", "allows", [0] * 400_000)
    yield trial("messages to the hub", "a long list", allows, "not understood")
    keys = json.loads(readers["hello to the hub"].samples[0])["keys"] | {"sealing": "A" * 43 + "="}
    yield trial("hello to the hub", "a null key", changed("hello to the hub", "keys", keys), "key")
    yield trial("log entries", "too large", changed("log entries", "reason", "x" * 10_000), "large")
    yield trial("REST API", "too large", lambda: b"0 " + b" " * 10_000_001, "10 MB")
    yield trial("REST API", "deep", lambda: b"0 " + b"[" * 1_000_000, "detail")

    yield trial("people.csv", "too large", lambda: bytes(records.MAX_BYTES + 1), "10,000,000")
    yield trial(
        "people.csv", "too many rows", lambda: HEADINGS + b"1,a,1 Mar 27\n" * 50_001, "50,000"
    )
    yield trial(
        "people.csv", "too many columns", lambda: b"Employee," + b"Name," * 10**6, "columns"
    )
    yield trial("people.csv", "too long a cell", lambda: HEADINGS + b"1," + b"a" * 10**6, "line 2")
    yield trial(
        "people.csv", "long numbers", lambda: HEADINGS + (b"0" * 999 + b"x,a\n") * 2000, None
    )
    yield trial("people.csv", "many dates", _dates, None)


def _lines(pattern: str, size: int) -> bytes:
    text = "".join(pattern.format(number) for number in range(size // len(pattern)))
    return text[: text.rindex("\n", 0, size)].encode()


def _resized(png: bytes, side: int) -> bytes:
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def _long_capture(folder: Path) -> None:
    (depth := folder / "long" / "depth").mkdir(parents=True)
    (first := depth / "first.png").touch()
    for number in range(capture_folder.MAX_FRAMES):
        (depth / f"{number}.png").hardlink_to(first)
    next(read_capture(depth.parent))


def _model_bomb() -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (*FILES, MANIFEST):
            archive.writestr(name, bytes(MAX_BYTES + 1) if name == FILES[0] else b"")
    return data.getvalue()


def _dates() -> bytes:
    rows = (f"{n},a,{n % 16 + 13}/{n % 12 + 1}/{2030 + n // 48}\n" for n in range(3000))
    return HEADINGS + "".join(rows).encode()

"""The readers of files, and of what is packed inside a message."""

import shutil
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import trimesh

from campaigns.door import stored_face
from campaigns.fuzz.spoil import Reader, as_bytes, as_json, as_text
from facelatch.capture.mesh import load_geometry
from facelatch.capture.reader import read_capture
from facelatch.config import open_home
from facelatch.demo import SAMPLES
from facelatch.door.cards import FORMATS
from facelatch.face.enrolment import Enrolment
from facelatch.fleet.joining import read_invitation
from facelatch.fleet.models import bundle, unbundle
from facelatch.fleet.packing import unpack
from facelatch.home import Home
from facelatch.messages.sync import PackedFace
from facelatch.model import MANIFEST, SHIPPED, Model
from facelatch.recognizer import Recognizer
from facelatch_hub.home import HubHome
from facelatch_hub.imports import importing
from facelatch_hub.keys import HubKeys
from hub_rig import ADMIN, sample_face
from mesh_files import vrml_97

STORED = Path(__file__).parents[2] / "tests" / "formats" / "samples"


def readers(folder: Path) -> Iterator[Reader]:
    scratch = folder / "scratch"
    scratch.mkdir()
    yield from _settings(scratch)
    yield from _captures(scratch)
    yield from _faces_and_models(scratch)
    people = [(STORED / "people.csv").read_bytes()]
    yield Reader("people.csv", lambda data: importing.preview(ADMIN, data), people, as_text, 2)
    card = FORMATS["h10301"]
    bits = [card.encode("12:345").encode()]
    yield Reader("card bits", lambda data: card.decode(_bits(data)), bits, as_bytes)


def _settings(scratch: Path) -> Iterator[Reader]:
    for stored, read, spoil in (
        ("config.toml", lambda _: open_home(scratch), as_text),
        ("hub.toml", lambda _: HubHome(scratch).read_config(), as_text),
        ("door/storage.key", lambda _: Home(scratch).key(), as_json),
        ("hub.key", lambda path: HubKeys.read(path).fingerprint, as_json),
        ("invitation.json", read_invitation, as_json),
    ):
        name = Path(stored).name
        yield Reader(
            name, _by_way_of(scratch / name, read), [(STORED / stored).read_bytes()], spoil
        )


def _captures(scratch: Path) -> Iterator[Reader]:
    recognizer = Recognizer(Model.load())
    for part, spoil in (("intrinsic.json", as_json), ("depth/00000.png", as_bytes)):
        capture = Path(shutil.copytree(SAMPLES / "visits" / "member-1", scratch / part[:5]))
        look = _by_way_of(
            capture / part, lambda _, at=capture: recognizer.sight(next(read_capture(at)))
        )
        yield Reader(part, look, [(capture / part).read_bytes()], spoil, 4)
    ball = trimesh.creation.icosphere(1, 80)
    for name, sample, spoil in (
        ("mesh.wrl", vrml_97(ball.vertices, ball.faces).encode(), as_text),
        ("mesh.obj", ball.export(file_type="obj").encode(), as_text),
        ("mesh.ply", ball.export(file_type="ply", encoding="ascii"), as_text),
        ("mesh.stl", ball.export(file_type="stl"), as_bytes),
        ("mesh.glb", ball.export(file_type="glb"), as_bytes),
    ):
        yield Reader(name, _by_way_of(scratch / name, load_geometry), [sample], spoil, 2)


def _faces_and_models(scratch: Path) -> Iterator[Reader]:
    recognizer = Recognizer(Model.load())
    one_view = Enrolment(Enrolment.from_bytes(stored_face().enrolment).views[:1]).to_bytes()

    def packed(data: bytes) -> PackedFace:
        return sample_face().model_copy(update={"enrolment": data})

    def make_template(data: bytes) -> bytes:
        return recognizer.make_template(Enrolment.from_bytes(data))

    yield Reader("enrolment", make_template, [one_view], as_bytes, 5)
    yield Reader("packed face", lambda d: unpack(packed(d)), [zlib.compress(one_view)], as_bytes)
    model = Path(shutil.copytree(SHIPPED, scratch / "model"))
    load = _by_way_of(model / MANIFEST, lambda _: Model.load(model))
    yield Reader(MANIFEST, load, [(model / MANIFEST).read_bytes()], as_json, 20)
    tiny = [_tiny_bundle(scratch / "tiny")]
    yield Reader("model bundle", lambda d: unbundle(d, scratch / "fetched"), tiny, as_bytes, 4)


def _tiny_bundle(folder: Path) -> bytes:
    folder.mkdir()
    for path in SHIPPED.iterdir():
        (folder / path.name).write_text("a few bytes")
    return bundle(folder)


def _by_way_of(path: Path, read: Callable[[Path], object]) -> Callable[[bytes], object]:
    def write_and_read(data: bytes) -> object:
        path.write_bytes(data)
        return read(path)

    return write_and_read


def _bits(data: bytes) -> str:
    return "".join(str(byte % 2) for byte in data)

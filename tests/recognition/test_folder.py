import json
import shutil

import numpy as np
import pytest
from PIL import Image

from facelatch.capture.folder import write_folder
from facelatch.capture.frame import CaptureError, Frame, Lens, Picture
from facelatch.capture.reader import list_captures, read_capture

LENS = Lens(48, 32, 400, 400, 24, 16)


@pytest.fixture
def capture(tmp_path):
    """Three frames, each filled with its own number."""
    pixels = [np.full((32, 48), n, np.uint16) for n in (1, 2, 10)]
    write_folder(tmp_path / "c", [Frame(p, 0.125, LENS, Picture(p, "infrared")) for p in pixels])
    return tmp_path / "c"


def numbers(capture):
    return [
        (f.depth[0, 0], f.picture.pixels[0, 0], f.unit_mm, f.lens) for f in read_capture(capture)
    ]


WHOLE = [(n, n, 0.125, LENS) for n in (1, 2, 10)]


def set_intrinsic(capture, **values):
    path = capture / "intrinsic.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_frames_play_in_the_order_of_their_numbers_and_strays_are_ignored(capture):
    for kind in ("depth", "infrared"):
        for path, name in zip(sorted((capture / kind).iterdir()), ("1", "2", "10"), strict=True):
            path.rename(path.with_stem(name))
        for stray in ("Thumbs.db", "._1.png", ".DS_Store", "notes.txt"):
            (capture / kind / stray).write_text("not an image")
    assert numbers(capture) == WHOLE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_intrinsic_file_as_editors_save_it_reads_the_same(capture, encoding):
    path = capture / "intrinsic.json"
    text = json.dumps(json.loads(path.read_text()) | {"device_name": "Kamera é"}, indent=2)
    path.write_text(text, encoding, newline="\r\n")
    assert numbers(capture) == WHOLE


def test_a_capture_from_open3d_s_own_recorder_reads_in_millimetres(tmp_path):
    for kind in ("color", "depth"):
        (tmp_path / "take" / kind).mkdir(parents=True)
    Image.new("RGB", (48, 32), (90, 90, 90)).save(tmp_path / "take" / "color" / "000000.jpg")
    Image.fromarray(np.full((32, 48), 700, np.uint16)).save(tmp_path / "take/depth/000000.png")
    lens = {"width": 48, "height": 32, "intrinsic_matrix": [400, 0, 0, 0, 400, 0, 24, 16, 1]}
    (tmp_path / "take" / "camera_intrinsic.json").write_text(json.dumps(lens, indent=4))
    assert numbers(list_captures(tmp_path)["take"]) == [(700, 90, 1, LENS)]


def test_colour_arrives_as_grey_of_its_own_kind(capture):
    (capture / "infrared").rename(capture / "color")
    for path in (capture / "color").iterdir():
        Image.new("RGB", (48, 32), (90, 90, 90)).save(path)
    picture = next(read_capture(capture)).picture
    assert (picture.kind, picture.pixels.shape, picture.pixels[0, 0]) == ("color", (32, 48), 90)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda c: (p := c / "depth/00002.png").write_bytes(p.read_bytes()[:50]), "cut off"),
        (lambda c: (c / "depth/00001.png").write_bytes(b""), "damaged"),
        (lambda c: Image.new("L", (48, 32)).save(c / "depth/00000.png"), "16-bit"),
        (lambda c: Image.new("1", (20_000, 20_000)).save(c / "depth/00000.png"), "too large"),
        (lambda c: Image.new("I;16", (64, 32)).save(c / "depth/00000.png"), "64×32"),
        (lambda c: (c / "infrared/00001.png").unlink(), "no picture for depth/00001.png"),
        (lambda c: shutil.rmtree(c / "depth"), "no depth"),
        (lambda c: (c / "intrinsic.json").unlink(), "intrinsic.json is missing"),
        (lambda c: (c / "intrinsic.json").write_text("[" * 60_000), "not JSON"),
        (lambda c: (c / "intrinsic.json").write_text(" " * 70_000), "larger than"),
        (lambda c: set_intrinsic(c, depth_scale=0), "depth_scale"),
        (lambda c: set_intrinsic(c, depth_scale=0.001), "units a metre"),
        (lambda c: set_intrinsic(c, width=100_000), "outside the limits"),
        (lambda c: set_intrinsic(c, intrinsic_matrix=[400, 0, 24, 0, 400, 16, 0, 0, 1]), "column"),
        (lambda c: set_intrinsic(c, intrinsic_matrix=[0, 0, 0, 0, 0, 0, 24, 16, 1]), "focal"),
        (lambda c: set_intrinsic(c, intrinsic_matrix=[float("nan")] * 9), "intrinsic_matrix"),
    ],
)
def test_a_bad_capture_is_refused_with_its_path_and_the_cause(capture, spoil, said):
    spoil(capture)
    with pytest.raises(CaptureError, match=said) as refusal:
        list(read_capture(capture))
    assert str(capture) in str(refusal.value)


def test_captures_are_listed_under_names_in_any_script(capture, tmp_path):
    capture.rename(tmp_path / "名前 2")
    (tmp_path / "名前 10").symlink_to(tmp_path / "名前 2")
    (tmp_path / "README.txt").touch()
    assert list(list_captures(tmp_path)) == ["名前 2", "名前 10"]

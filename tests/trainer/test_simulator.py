from dataclasses import replace

import numpy as np
import pytest

from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.simulator.facekit import load_facekit
from facelatch_trainer.simulator.person import draw_person
from facelatch_trainer.simulator.scene import Scene, film
from facelatch_trainer.simulator.sensor import SENSORS


@pytest.mark.parametrize("distance_mm", [350, 900])
@pytest.mark.parametrize("sensor", SENSORS)
def test_each_camera_shows_a_face_where_the_scene_puts_it(heads, sensor, distance_mm):
    kit, rng = load_facekit(heads), np.random.default_rng(1)
    scene = Scene(SENSORS[sensor], 1, distance_mm, yaw_deg=15, whole=True)
    [frame] = film(kit, draw_person(kit, rng), scene, rng)
    sighting = Recognizer(Model.load()).sight(frame)
    assert sighting.distance_mm == pytest.approx(distance_mm, abs=30)
    assert sighting.yaw_deg == pytest.approx(15, abs=7)


@pytest.mark.parametrize(("distance_mm", "fixed_share"), [(400, 0), (1000, 0), (1000, 0.5)])
def test_stereo_noise_follows_the_disparity_law(distance_mm, fixed_share):
    sensor, rng = replace(SENSORS["d435"], fixed_share=fixed_share), np.random.default_rng(0)
    wall, fixed = np.full((200, 200), distance_mm, np.float32), rng.normal(size=(200, 200))
    one, two = (sensor.read(wall, wall * 0, wall * 0, fixed, rng) - wall for _ in range(2))
    expected_mm = distance_mm**2 * 0.09 / (425 * 50)
    read = (abs(one) < 5 * expected_mm) & (abs(two) < 5 * expected_mm)
    assert one[read].std() == pytest.approx(expected_mm, rel=0.15)
    assert np.corrcoef(one[read], two[read])[0, 1] == pytest.approx(fixed_share, abs=0.1)


def test_a_checkout_gives_the_same_heads_as_the_pack(heads, tmp_path):
    kept = np.r_[:14_062, 17_039:24_591]
    pack, folder = np.load(heads), tmp_path / "FaceXModel"
    folder.mkdir()
    meshes = {"generic_neutral_mesh": 0, "identity000": pack["identity"][0]}
    meshes["jawOpen"] = pack["expression"][list(pack["expression_names"]).index("jawOpen")]
    for name, mode in meshes.items():
        vertices_cm = np.zeros((26_719, 3))
        vertices_cm[kept] = (pack["mean"].astype(float) + mode) / 10
        lines = [f"v {x} {y} {z}" for x, y, z in vertices_cm]
        lines += ["vt 0 0", "f 1/1 2/1 3/1 17040/1", "f 14063/1 14064/1 14065/1 14066/1"]
        (folder / f"{name}.obj").write_text("\n".join(lines), newline="\r\n")
    checkout, packed = load_facekit(tmp_path), load_facekit(heads)
    assert np.allclose(checkout.mean, packed.mean, atol=1e-3)
    assert np.allclose(checkout.identity[0], packed.identity[0], atol=1e-3)
    assert checkout.expression_names == ("jawOpen",)
    assert checkout.triangles.tolist() == [[0, 1, 2], [0, 2, 14_062]]

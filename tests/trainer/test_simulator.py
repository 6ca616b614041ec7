import gzip
from dataclasses import replace

import numpy as np
import pytest

from facelatch.errors import FacelatchError
from facelatch.face import grid
from facelatch.face.face import make_face
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.simulator import appearance
from facelatch_trainer.simulator.appearance import Appearance
from facelatch_trainer.simulator.facekit import load_facekit
from facelatch_trainer.simulator.glasses import UNSEEN_STYLES, draw_glasses
from facelatch_trainer.simulator.makehuman import load_targets
from facelatch_trainer.simulator.person import draw_person
from facelatch_trainer.simulator.scene import Scene, film, shoot
from facelatch_trainer.simulator.sensor import SENSORS


@pytest.mark.parametrize("distance_mm", [350, 900])
@pytest.mark.parametrize("sensor", SENSORS)
def test_each_camera_shows_a_face_where_the_scene_puts_it(heads, sensor, distance_mm):
    kit, rng = load_facekit(heads), np.random.default_rng(1)
    scene = Scene(SENSORS[sensor], 1, distance_mm, yaw_deg=15, whole=True)
    [shot] = shoot(kit, draw_person(kit, rng), scene, rng)
    sighting = Recognizer(Model.load()).sight(shot.frame)
    assert sighting.distance_mm == pytest.approx(distance_mm, abs=30)
    assert sighting.yaw_deg == pytest.approx(shot.pose.yaw_deg, abs=4) and sighting.yaw_deg > 10


def test_a_person_who_turns_before_a_realsense_in_a_hat_and_daylight_enrols(heads):
    kit, rng = load_facekit(heads), np.random.default_rng(3)
    person, dress = draw_person(kit, rng, varied=True), Appearance(hat="woollen", light="window")
    scenes = (
        Scene(SENSORS["d435"], 1, 600, yaw, appearance=dress) for yaw in np.linspace(-30, 40, 17)
    )
    frames = [frame for scene in scenes for frame in film(kit, person, scene, rng)]
    for shown in (frames, [replace(frame, picture=None) for frame in frames]):
        assert len(Recognizer(Model.load()).enrol(shown).views) >= (5 if shown is frames else 3)


@pytest.mark.parametrize(
    ("worn", "where"),
    [
        ({"hat": "brimmed"}, grid.Y_MM < -68),
        ({"hair": "side-swept", "day": 1}, grid.Y_MM < -68),
        (
            {"glasses": draw_glasses(UNSEEN_STYLES["oversized"], np.random.default_rng(0))},
            abs(grid.Y_MM + 28) < 30,
        ),
    ],
    ids=["hat", "hair", "glasses"],
)
def test_styles_that_training_never_saw_are_told_from_skin(heads, worn, where):
    kit, model = load_facekit(heads), Model.load()
    person, skin = draw_person(kit, np.random.default_rng(1)), []
    for dress in (Appearance(), Appearance(**worn)):
        track, scene = model.track(), Scene(SENSORS["d435"], 6, 500, appearance=dress)
        for frame in film(kit, person, scene, np.random.default_rng(0)):
            track.see(frame)
        skin.append(make_face(track.views, model.reference).skin[grid.FACE & where].mean())
    assert skin[1] < 0.85 * skin[0]


def test_no_unseen_style_is_trained_on():
    trained, unseen = appearance.CHANGEABLE, appearance.UNSEEN
    for kind in ("glasses_styles", "hair_styles", "beard_styles", "hat_styles"):
        assert set(getattr(trained, kind)) & set(getattr(unseen, kind)) <= {"short"}


def test_makehuman_s_targets_move_the_same_part_of_the_kit_s_head(heads, tmp_path):
    """A stand-in for its data, whose head is the kit's own and whose targets lengthen the nose."""
    kit = load_facekit(heads)
    base = np.zeros((13_380, 3)) + (0, -9, 0)
    base[:11_248] = kit.mean[:11_248] / (100, -100, -100)
    (tmp_path / "3dobjs").mkdir()
    np.savetxt(tmp_path / "3dobjs" / "base.obj", base, "v %f %f %f")
    with pytest.raises(FacelatchError, match="not MakeHuman's data"):
        load_targets(tmp_path, kit)
    nose = np.flatnonzero(np.linalg.norm(kit.mean[:11_248], axis=1) < 25)
    targets = {"macrodetails/asian-male-young": "0 0 0 0"}
    targets |= {f"nose/nose-{n}": "\n".join(f"{v} 0 0 .002" for v in nose) for n in range(30)}
    for name, text in targets.items():
        (tmp_path / "targets" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "targets" / f"{name}.target.gz").write_bytes(gzip.compress(text.encode()))
    moves_mm = load_targets(tmp_path, kit).draw(np.random.default_rng(0))
    from_nose_mm = np.linalg.norm(kit.mean, axis=1)
    assert (moves_mm[from_nose_mm < 12, 2] < -1).all() and abs(
        moves_mm[from_nose_mm > 60]
    ).max() < 0.1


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

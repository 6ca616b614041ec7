"""The simulated D435 against the figures that its makers and one real face give."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facelatch.capture.frame import Frame
from facelatch.channels.network import NetworkChannel
from facelatch.errors import FacelatchError
from facelatch.face import grid
from facelatch.face.face import make_face
from facelatch.face.fuse import fuse
from facelatch.face.landmarks import LandmarkDetector
from facelatch.face.pose import Pose
from facelatch.model import Model
from facelatch.networks import Networks
from facelatch.tracking.track import Track
from facelatch_trainer.cli.options import open_heads
from facelatch_trainer.simulator.appearance import Appearance
from facelatch_trainer.simulator.doorway import Doorway, Mount
from facelatch_trainer.simulator.facekit import load_facekit
from facelatch_trainer.simulator.lighting import LIGHTS, Lighting, draw_lighting
from facelatch_trainer.simulator.mesh import Mesh
from facelatch_trainer.simulator.person import draw_person
from facelatch_trainer.simulator.portraits import find_portraits
from facelatch_trainer.simulator.render import Figure, Room, draw_surfaces
from facelatch_trainer.simulator.scene import Scene, dressed, film
from facelatch_trainer.simulator.stereo import D435, Controls
from facelatch_trainer.simulator.visitor import Visitor

MIDDLE = np.s_[140:340, 324:524]


def sheet(half_mm):
    lattice = np.mgrid[-half_mm:half_mm:41j, -half_mm:half_mm:41j]
    return Figure(Mesh.sheet(np.dstack([*lattice, np.zeros((41, 41))]), 0.8))


def wall_error_px(rng, shift_mm=0):
    turn = Rotation.from_euler("y", 8, degrees=True).as_matrix()
    wall = (sheet(400), Pose(turn, np.array([shift_mm, 0, 760.0])))
    room = Room(Lighting(lamp=0), 2000)
    surfaces = draw_surfaces([wall], room, D435.lens, MIDDLE, rng, zoom=2, projector_mm=29)
    left, right = (D435.expose(one, 8500, 16, rng) for one in D435.light_on_imagers(surfaces, 150))
    depth_mm = D435.measure(left, right, surfaces, 0.1)[20:-20, 20:-20] * 0.1
    true_mm = cv2.resize(surfaces.depth_mm, (200, 200))[20:-20, 20:-20]
    return (425 * 50 * (1 / depth_mm - 1 / true_mm)).ravel()


def test_a_wall_has_the_makers_error_which_stays_until_the_wall_moves():
    rng = np.random.default_rng(0)
    one, again, moved = wall_error_px(rng), wall_error_px(rng), wall_error_px(rng, 3)
    assert one.std() == pytest.approx(0.08, abs=0.01) and abs(one.mean()) < 0.02
    assert np.corrcoef([one, again, moved])[0, 1:] == pytest.approx([0.8, 0.4], abs=0.15)


def views_of(frames, model):
    track = Track(model.finder, None)
    for frame in frames:
        track.see(frame)
    return track.views


def test_a_face_strays_from_its_fused_shape_about_as_a_real_one_does(heads):
    kit, rng, model = load_facekit(heads), np.random.default_rng(0), Model.load()
    views = views_of(film(kit, draw_person(kit, rng), Scene(D435, 15, 760), rng), model)
    fused, bands = fuse(views, model.reference.depth_mm), []
    for view in views:
        error = (view.depth_mm - fused.depth_mm) * view.seen * model.reference.normals[2]
        middle, broad = grid.blur(error, 3), grid.blur(error, 8)
        bands.append([e[grid.FACE].std() for e in (error - middle, middle - broad, broad)])
    assert np.median(bands, axis=0) == pytest.approx([0.44, 0.73, 0.78], rel=0.3)


@pytest.fixture
def visitor(heads):
    kit, rng = load_facekit(heads), np.random.default_rng(2)
    return Visitor(dressed(kit, draw_person(kit, rng), Appearance(), 0, rng), rng, height_mm=1600)


def test_exposure_and_the_projector_decide_what_depth_there_is(visitor):
    doorway = Doorway(D435, Lighting(), np.random.default_rng(0))
    x, y, z = doorway.mount.seen(visitor.pose_at(3)).nose_mm
    column, row = round(423.5 + 425 * x / z), round(239.5 + 425 * y / z)

    def seen(**controls):
        images = doorway.expose(Controls(**controls), visitor, 3)
        face = np.s_[row - 25 : row + 25, column - 25 : column + 25]
        return np.median(images.infrared[face]), (abs(images.depth[face] - z) < 70).mean()

    dotted, plain = seen(exposure_us=2000), seen(exposure_us=2000, projector=False)
    assert dotted[0] > 1.2 * plain[0] and dotted[1] > 0.97
    assert seen(exposure_us=2000, gain=32, projector=False)[0] == pytest.approx(2 * plain[0], 0.05)
    assert seen(exposure_us=30_000) == (255, pytest.approx(0, abs=0.3))
    assert seen(projector=False, lamp=False)[0] < 5


@pytest.mark.parametrize("rotation", [0, 90, 270])
def test_a_visitor_walks_up_and_comes_closer_when_cued(visitor, rotation):
    doorway = Doorway(D435, Lighting(), np.random.default_rng(0), Mount(rotation=rotation))
    depth = np.rot90(doorway.expose(Controls(2000), visitor, 3).depth, -rotation // 90).copy()
    rows, columns = depth.shape
    lens = replace(D435.lens, width=columns, height=rows, cx=columns / 2, cy=rows / 2)
    [head] = Model.load().finder.find(Frame(depth, 1, lens)).faces
    assert head.pose.lean_deg < 15
    visitor.follow("closer", 3)
    start, stood, cued = (visitor.pose_at(time_s).nose_mm[2] for time_s in (0, 3, 5))
    assert start > 1400 and head.pose.nose_mm[2] == pytest.approx(stood, abs=8)
    assert cued < stood - 70


def test_the_colour_imager_has_a_narrower_view(visitor):
    doorway = Doorway(D435, Lighting(fill=20, lamp=0), np.random.default_rng(0))
    controls = Controls(projector=False, color=True, color_exposure_us=8500)
    empty, full = (doorway.expose(controls, one, 3) for one in (None, visitor))
    infrared, color = (
        (cv2.absdiff(one, other)[240] > 12).sum()
        for one, other in (
            (empty.infrared, full.infrared),
            (empty.color[..., 0], full.color[..., 0]),
        )
    )
    assert color / infrared == pytest.approx(613 / 425, rel=0.15)


def test_a_thing_casts_its_shadow_away_from_the_light():
    both = Mesh.join([sheet(150).mesh, Mesh.ball(np.full(3, 20), 0.8).moved(np.array([0, 0, -50]))])
    room = Room(Lighting(np.array([0.707, 0, -0.707]), key=50, lamp=0), 2000)
    placed = [(Figure(both), Pose(np.eye(3), np.array([0, 0, 500.0])))]
    light = draw_surfaces(placed, room, D435.lens, MIDDLE, np.random.default_rng(0)).brightness
    assert light[100, 100 - 42] < 0.1 * light[100, 100 + 42]


def test_the_room_s_light_spans_a_thousand_to_one():
    rng = np.random.default_rng(0)
    rooms = [draw_lighting(kind, rng) for kind in LIGHTS for _ in range(50)]
    levels = [room.key + room.fill for room in rooms]
    assert max(levels) / min(levels) >= 1000


def test_the_network_tells_people_in_photo_real_skin_apart(heads, shared_data, networks_folder):
    source = open_heads(heads, None, shared_data / "portraits", networks_folder)
    model, rng = Model.load(), np.random.default_rng(0)
    network, vectors = NetworkChannel(Networks.read(networks_folder).sface), []
    for person in (source.draw_person(rng, varied=False) for _ in range(6)):
        for light in ("lamp", "window"):
            scene = Scene(D435, 2, 500, appearance=Appearance(light=light))
            views = views_of(film(source.kit, person, scene, rng), model)
            vectors.append(network.extract(make_face(views, model.reference)))
    likenesses = np.array(vectors[::2]) @ np.array(vectors[1::2]).T
    assert likenesses.diagonal().min() > likenesses[~np.eye(6, dtype=bool)].max()


def test_a_folder_without_portraits_is_refused(tmp_path, networks_folder):
    with pytest.raises(FacelatchError, match="must hold 8 portraits"):
        find_portraits(tmp_path, LandmarkDetector(Networks.read(networks_folder).yunet))

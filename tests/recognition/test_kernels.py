"""Each compiled kernel against plain NumPy, or against a case with a known answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from sklearn.linear_model import Lasso

import twins
from facelatch.capture.frame import Frame, Lens, Picture
from facelatch.capture.raster import rasterise
from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES
from facelatch.face import crop, grid, propose, register
from facelatch.face.front import from_the_front
from facelatch.face.pose import Pose
from facelatch.face.strays import paint_over
from facelatch.face.view import lay_on_grid
from facelatch.features.lndp import BINS, REGION, SCALES, Scale, lndp_histograms
from facelatch.matching import search_key
from facelatch.matching.lineup import pose_blends
from facelatch.matching.src import lasso


@settings(max_examples=30)
@given(st.integers(0, 2**32 - 1), st.integers(1, 5), st.integers(1, 4), st.booleans())
def test_lndp_equals_its_twin_bit_for_bit(seed, radius, order, ties):
    maps = np.random.default_rng(seed).normal(size=(2, 12, 15)).astype(np.float32)
    maps, scale = maps.round() if ties else maps, Scale(radius, (4, 5))
    expected = twins.plain_lndp_histograms(maps, scale, order)
    assert np.array_equal(lndp_histograms(maps, scale, order), expected)


@pytest.mark.parametrize("order", [2, 3])
def test_lndp_equals_its_twin_on_a_face(model, order):
    normals = grid.normals(model.reference.depth_mm)[(slice(None), *REGION)]
    for scale in SCALES:
        expected = twins.plain_lndp_histograms(normals, scale, order)
        assert np.array_equal(lndp_histograms(normals, scale, order), expected)


def test_on_a_steady_slope_no_derivative_turns():
    slope = np.add.outer(3.0 * np.arange(24), np.arange(24))[None]
    middle = lndp_histograms(slope, Scale(1, (8, 8)), 2)[0, 4].reshape(-1, BINS)
    assert (middle[:, 0] == 64).all()


def test_the_lasso_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    atoms = rng.normal(size=(30, 40))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    target = 0.7 * atoms[3] - 0.4 * atoms[8] + rng.normal(0, 0.02, 40)
    theirs = Lasso(0.1 / (2 * 40), fit_intercept=False, tol=1e-10).fit(atoms.T, target).coef_
    assert lasso(atoms @ atoms.T, atoms @ target, 0.1) == pytest.approx(theirs, abs=1e-3)


def test_the_rasteriser_interpolates_and_keeps_the_nearer_surface():
    square = np.array([[1, 1], [8, 1], [8, 8], [1, 8]])
    sloping = np.column_stack([square, square[:, 0], square[:, 1]])
    level = np.column_stack([square, np.full(4, 4.5), np.full(4, -1)])
    halves = np.array([[0, 1, 2], [0, 2, 3]])
    drawn = rasterise(np.vstack([sloping, level]), np.vstack([halves, halves + 4]), (10, 10))
    rows, columns = np.indices((10, 10))
    inside = (rows % 9 > 0) & (columns % 9 > 0)
    assert drawn[..., 0] == pytest.approx(np.where(inside, np.minimum(columns, 4.5), np.inf))
    assert drawn[..., 1][inside] == pytest.approx(np.where(columns < 4.5, rows, -1)[inside])


def test_pooling_equals_its_twin():
    depth = np.random.default_rng(0).integers(0, 1000, (12, 18)).astype(np.uint16)
    blocks = np.ma.masked_outside(depth * 0.5, 100.1, 399.9).reshape(4, 3, 6, 3)
    expected = blocks.mean(axis=(1, 3)).filled(0) * (blocks.count(axis=(1, 3)) >= 5)
    assert crop._pool(depth, 0.5, 3, 100, 400) == pytest.approx(expected)


def test_thinning_equals_its_twin():
    depth = np.random.default_rng(0).integers(1, 2500, (12, 18)).astype(np.uint16)
    middle = np.median([depth[y::3, x::3] for y in (0, 1) for x in (0, 1)], axis=0)
    assert propose._thin(depth, 1.0, 3) == pytest.approx(middle)


def ball_before_a_wall(centre_mm):
    rays = np.dstack(
        [*(np.indices((160, 280))[::-1] - [[[140]], [[80]]]) / 150, np.ones((160, 280))]
    )
    a, b = (rays**2).sum(axis=2), rays @ centre_mm
    inside = b**2 - a * (np.dot(centre_mm, centre_mm) - 90**2)
    depth_mm = np.where(inside > 0, (b - np.sqrt(inside.clip(0))) / a, 1500)
    return crop.Crop(depth_mm.astype(np.float32), np.array([150.0, 150, 140, 80]))


def test_places_lie_on_what_stands_free_and_look_the_same_anywhere_in_the_frame():
    patches = []
    for centre_mm in (np.array([0.0, 0, 700]), np.array([380.0, -120, 600])):
        scene = ball_before_a_wall(centre_mm)
        apart_mm = np.linalg.norm(propose.find_places(scene) - centre_mm, axis=1)
        assert len(apart_mm) > 40 and apart_mm == pytest.approx(90, abs=0.1)
        front_mm = centre_mm * (1 - 90 / np.linalg.norm(centre_mm))
        patches.append(propose.sample_patches(scene, front_mm[None]))
    assert np.abs(patches[0] - patches[1]).mean() < 0.03 < patches[0].std()


def test_a_wire_before_the_skin_leaves_both_depth_and_picture():
    depth, pixels = np.full((100, 100), 600, np.uint16), np.full((100, 100), 150, np.uint8)
    depth[50:52], pixels[50:52] = 588, 20
    pixels[30:32] = 20  # a line on the skin itself, such as a brow
    frame = Frame(depth, 1, Lens(100, 100, 400, 400, 50, 50), Picture(pixels, "infrared"))
    head = crop.crop_head(frame, np.array([0, 0, 600.0]))
    assert np.ptp(head.depth_mm) == 0
    assert head.picture[45:57] == pytest.approx(150, abs=1) and head.picture[30].max() == 20


def test_the_normal_equations_equal_their_twin():
    rng = np.random.default_rng(0)
    motion, weights, gaps = rng.normal(size=(50, 8)), rng.random(50), rng.normal(0, 4, 50)
    gaps[::7] = np.nan
    pull = motion.T * np.nan_to_num(weights / (1 + (gaps / 3) ** 2) ** 2)
    hessian, gradient = register._normal_equations(motion.T.copy(), weights, gaps, 3.0)
    assert hessian == pytest.approx(pull @ motion, abs=1e-4)
    assert gradient == pytest.approx(pull @ np.nan_to_num(gaps), abs=1e-4)


def test_registration_recovers_a_known_pose_and_the_view_the_known_face(model):
    reference = model.reference
    true = Pose(Rotation.from_euler("yxz", (15, -8, 5), True).as_matrix(), np.array([30, -20, 600]))
    points = np.column_stack([m.ravel() for m in (grid.X_MM, grid.Y_MM, reference.depth_mm)])
    x, y, z = (points @ true.rotation.T + true.nose_mm).T
    cells = np.arange(len(points)).reshape(grid.SIZE)[:-1, :-1].reshape(-1, 1)
    triangles = np.vstack(
        [cells + (0, 1, grid.COLUMNS), cells + 1 + (0, grid.COLUMNS - 1, grid.COLUMNS)]
    )
    drawn = rasterise(
        np.column_stack([x / z * 600 + 150, y / z * 600 + 150, z]), triangles, (300, 300)
    )
    seen = crop.Crop(np.nan_to_num(drawn[..., 0], posinf=0), np.array([600.0, 600, 150, 150]))

    start = Pose(np.eye(3), true.nose_mm + (4.0, -3, 6))
    rough = register.register(seen, reference.sparse, start, within_mm=8).pose
    pose = register.register(seen, reference.sparse, rough).pose
    assert pose.nose_mm == pytest.approx(true.nose_mm, abs=0.3)
    assert pose.rotation == pytest.approx(true.rotation, abs=0.005)
    view = lay_on_grid(seen, pose, reference)
    assert np.median(np.abs(view.depth_mm - reference.depth_mm)[grid.FACE]) < 0.1


@pytest.fixture(scope="module")
def heads(model):
    frames = list(read_capture(SAMPLES / "visits" / "member-1"))
    return [model.finder.find(frame).faces[0] for frame in (frames[0], frames[-1])]


@pytest.mark.parametrize("coarser", [1, 2])
def test_drawing_from_the_front_equals_the_general_rasteriser(heads, coarser):
    whole, pose, every = heads[0].crop, heads[0].pose, np.s_[::coarser, ::coarser]
    some = crop.Crop(
        whole.depth_mm[every].copy(), whole.lens / coarser, whole.picture[every].copy()
    )
    ours, theirs = np.dstack(from_the_front(some, pose)), twins.plain_from_the_front(some, pose)
    assert np.isfinite(theirs[grid.FACE]).mean() > 0.9
    # Where the surface folds over, as at its outline, either triangle of a square will do.
    assert np.isclose(ours, theirs, atol=0.02).all(axis=2).mean() > 0.99


def test_painting_over_strays_equals_its_twin():
    rng = np.random.default_rng(0)
    picture, strays = rng.uniform(70, 140, (40, 50)).astype(np.float32), np.zeros((40, 50), bool)
    strays[5:-5, 5:-5] = rng.random((30, 40)) < 0.05
    expected = twins.plain_painted_over(picture, strays)
    assert (expected != picture).sum() > 2 * strays.sum()
    paint_over(picture, strays)
    assert picture == pytest.approx(expected, abs=0.05)


def test_filling_keeps_what_is_known_and_continues_it():
    known = np.random.default_rng(0).random(grid.SIZE) < 0.5
    known[40:70, 40:70] = False
    filled = grid.fill(np.where(known, grid.X_MM, 999), known)
    assert np.array_equal(filled[known], grid.X_MM[known])
    assert np.abs(filled - grid.X_MM)[grid.FACE].max() < 8


def test_a_pose_blend_follows_a_linear_change_and_leaves_out_unusable_views():
    poses = np.array([(0, 0), (20, 0), (-20, 0), (0, 14), (0, -14)], np.float32)
    usable = np.array([[True] * 5, [True, False, True, True, True]])
    blends = pose_blends(np.array([poses - np.float32([10, -5])] * 2), usable)
    assert blends.sum(axis=1) == pytest.approx(1) and blends[1, 1] == 0
    assert blends[0] @ poses == pytest.approx([7.5, -3.5], abs=0.7)


def test_a_search_key_keeps_shapes_and_their_distances():
    people = np.random.default_rng(0).normal(0, 0.06, (9, 5, 128)).astype(np.float32)
    keys = list(map(search_key.make, people))
    assert search_key.of_template(keys[0] + b"the rest") == keys[0]
    assert search_key.shapes(keys[0]) == pytest.approx(people[0], abs=1e-3)
    distances = search_key.squared_distances(
        *map(np.array, search_key.means(keys, 128)[:2]), people[0, 0]
    )
    expected = np.square(people.mean(axis=1) - people[0, 0]).sum(axis=1)
    assert distances == pytest.approx(expected, rel=0.01)
    means = people.mean(axis=1) / np.linalg.norm(people.mean(axis=1), axis=1, keepdims=True)
    codes = search_key.means([search_key.make(one, one) for one in people], 128)[2]
    assert search_key.cosines(np.array(codes), means[0]) == pytest.approx(
        means @ means[0], abs=0.01
    )

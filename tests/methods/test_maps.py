"""Each method's maps, on cases whose answer is known."""

import numpy as np
import pytest

from facelatch.face import grid
from facelatch.features.lndp import BINS, Scale, lndp_histograms
from facelatch_trainer.methods.context import structural_context
from facelatch_trainer.methods.curvature import principal_curvatures, pyramidal_shape_map, shape_map
from facelatch_trainer.methods.derivative import pattern_at_0_degrees, plane_normals
from facelatch_trainer.methods.lbp import extended_lbp, histograms, lbp
from facelatch_trainer.methods.ogm import oriented_gradient_maps
from facelatch_trainer.methods.portrait import RANGE_IMAGE, equalised

Y, X = np.mgrid[-64:65, -64:65].astype(float)
MIDDLE = (64, 64)
SPHERE = -np.sqrt(100**2 - X**2 - Y**2)
CYLINDER = -np.sqrt(100**2 - X**2)
SADDLE = (X**2 - Y**2) / 200


@pytest.mark.parametrize("at", [MIDDLE, (40, 100)])
def test_a_sphere_curves_alike_everywhere_and_in_every_direction(at):
    most, least = principal_curvatures(SPHERE, 1)
    assert (most[at], least[at]) == pytest.approx((-0.01, -0.01), rel=0.01)


@pytest.mark.parametrize(
    ("depth", "index", "curvedness", "mean", "gaussian"),
    [
        (SPHERE, 1, 0.01, -0.01, 1e-4),
        (CYLINDER, 0.75, 0.01 / 2**0.5, -0.005, 0),
        (SADDLE, 0.5, 0.01, 0, -1e-4),
        (-SPHERE, 0, 0.01, 0.01, 1e-4),
    ],
    ids=["cap", "ridge", "saddle", "cup"],
)
def test_shape_maps_of_simple_surfaces(depth, index, curvedness, mean, gaussian):
    kinds = ("shape index", "curvedness", "mean curvature", "Gaussian curvature")
    found = [shape_map(depth, 1, kind)[MIDDLE] for kind in kinds]
    assert found == pytest.approx([index, curvedness, mean, gaussian], rel=0.01, abs=1e-6)


def test_a_pyramidal_map_sums_three_scales_in_the_same_units():
    assert pyramidal_shape_map(SPHERE, 1, "curvedness")[MIDDLE] == pytest.approx(0.03, rel=0.02)


def test_the_normal_of_a_tilted_plane():
    normals = plane_normals((2 * X + 4 * Y).astype(np.float32), pitch_mm=2)
    assert normals[:, 64, 64] == pytest.approx(np.array([1, 2, -1]) / 6**0.5, abs=1e-5)


def test_extended_lbp_worked_by_hand():
    # Clockwise from top left the differences are 1, -2, 3, 0, -4, 5, 9 (capped at 7) and -6.
    patch = np.array([[11, 8, 13], [4, 10, 10], [19, 15, 6]], np.float32)
    layers = [extended_lbp(patch, 1, layer)[1, 1] for layer in (1, 2, 3, 4)]
    assert layers == [0b10110110, 0b10100110, 0b01100011, 0b00001111]


def test_lbp_reaches_as_far_as_its_radius():
    image = -np.ones((7, 7))
    image[3, 3], image[3, 6] = 0, 1
    assert [lbp(image, radius)[3, 3] for radius in (2, 3)] == [0, 0b00010000]


def test_histograms_count_patch_by_patch():
    codes = np.array([[1, 1, 5, 85], [1, 2, 170, 255]], np.uint8)
    full, uniform = histograms(codes, (2, 2)), histograms(codes, (2, 2), uniform=True)
    assert (full[0, 1], full[0, 2], full[1, 255]) == (3, 1, 1)
    assert uniform.shape == (2, 59)
    assert uniform[:, 0].tolist() == [0, 3]


def test_derivative_patterns_worked_by_hand():
    # Each pixel less its right neighbour is -1, -2, -3, 1, 2; and once more, 1, 1, -4, -1.
    image = np.tile([0, 1, 3, 6, 5, 3, 2], (3, 1)).astype(np.float32)
    to_the_right, to_the_left = 0b00111000, 0b10000011
    assert pattern_at_0_degrees(image, 1, 2)[1, 1:4].tolist() == [0, to_the_right, to_the_left]
    assert pattern_at_0_degrees(image, 1, 3)[1, 1:3].tolist() == [to_the_right, to_the_left]


@pytest.mark.parametrize("order", [2, 3, 4])
def test_the_patterns_shown_are_those_counted(order):
    image = np.random.default_rng(0).normal(size=(24, 24)).astype(np.float32)
    counted = lndp_histograms(image[None], Scale(2, (12, 12)), order)[0, :, :BINS]
    assert (histograms(pattern_at_0_degrees(image, 2, order), (12, 12)) == counted).all()


@pytest.mark.parametrize("contrast", [1, 50])
def test_gradient_maps_of_a_ramp_ignore_its_contrast(contrast):
    maps = oriented_gradient_maps(contrast * X + 7, 1.5)
    assert maps[:, 64, 64] == pytest.approx([0.5**0.5, 0.5, 0, 0, 0, 0, 0, 0.5], abs=1e-5)


def test_structural_context_worked_by_hand():
    # The mean distance is 7.6, so the other two lie in the outer ring: at 0° and 90°.
    points = np.array([[0, 0, 2, 0], [10, 0, 4, 0], [0, 10, 1, 0]], np.float32)
    expected = np.zeros((5, 12))
    expected[4, 0], expected[4, 3] = 4 * 2 / 4, 1 * 2 / 4
    assert (structural_context(points, False).descriptors[0] == expected.ravel()).all()


def test_structural_context_drops_outliers_and_turns_with_the_points():
    rng = np.random.default_rng(0)
    at = np.append(rng.uniform(0, 50, 30) + 1j * rng.uniform(0, 50, 30), 400)
    sizes = rng.uniform(1, 5, 31)

    def context(turn_deg):
        turned = at * np.exp(1j * np.radians(turn_deg))
        points = np.column_stack([turned.real, turned.imag, sizes, np.full(31, 5 + turn_deg)])
        found = structural_context(points, True)
        return found.descriptors[np.argsort(found.places[:, 2])]

    assert len(context(0)) == 30
    assert context(70) == pytest.approx(context(0))


def test_the_range_image_is_centred_on_the_nose():
    assert RANGE_IMAGE.cut(grid.X_MM)[0, [0, -1]] == pytest.approx([-59.375, 59.375], abs=0.1)
    assert RANGE_IMAGE.cut(grid.Y_MM)[[0, -1], 0] == pytest.approx([-84, 64.75], abs=0.1)


def test_equalising_spreads_the_face_evenly():
    picture = np.random.default_rng(0).exponential(size=grid.SIZE).astype(np.float32)
    quartiles = np.percentile(equalised(picture)[grid.FACE], (25, 50, 75))
    assert quartiles == pytest.approx([0.25, 0.5, 0.75], abs=0.01)

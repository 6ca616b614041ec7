"""Classifiers and fusions, on cases whose answer is known."""

import numpy as np
import pytest

from facelatch.face import grid
from facelatch.model import Model
from facelatch_trainer.methods.asymmetric import canonical_projections
from facelatch_trainer.methods.coding import Coder, patch_weights
from facelatch_trainer.methods.context import ContextMatches
from facelatch_trainer.methods.distances import ChiSquare, Intersection, chi_square
from facelatch_trainer.methods.elbp import HybridMatching
from facelatch_trainer.methods.fusion import Confidence, confidence_rule
from facelatch_trainer.methods.genetic import Genetic, evolve
from facelatch_trainer.methods.icp import Icp
from facelatch_trainer.methods.keypoints import REACH_PX, KeypointGallery, Keypoints, MatchCount
from facelatch_trainer.methods.sparse import Dictionary, Src
from facelatch_trainer.methods.wesc import Hybrid


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_chi_square_worked_by_hand():
    one, other = np.array([[3, 0, 1, 0]], np.uint16), np.array([[1, 2, 1, 0]], np.uint16)
    assert ChiSquare().enrol([[one], [other]], None)([one]).tolist() == [[0, -(1 + 2) / 2]]


def test_compiled_chi_square_agrees_with_numpy(rng):
    a, b = rng.poisson(3, (2, 5000))
    plain = ((a - b) ** 2 / np.maximum(a + b, 1)).sum() / 2
    assert chi_square(a.astype(np.uint16), b.astype(np.uint16)) == pytest.approx(plain, rel=0.002)


def test_intersection_worked_by_hand():
    gallery = [[np.array([1.0, 3.0])], [np.array([2.0, 2.0])], [np.array([1.0, -3.0])]]
    assert Intersection().enrol(gallery, None)(gallery[0])[0] == pytest.approx([1, 0.75, 0.25])


def test_src_shrinks_orthogonal_terms_by_half_the_sparsity():
    # The terms are 0.8 - 0.05, 0.6 - 0.05 and 0, and each leaves the rest of the probe.
    left = [0.05**2 + 0.6**2, 0.8**2 + 0.05**2, 1]
    explained = Dictionary(3 * np.eye(3)).explained(np.array([8.0, 6, 0]))
    assert explained == pytest.approx(1 - np.array(left), abs=1e-3)


def test_src_sees_through_a_mixture_that_fools_the_nearest_neighbour():
    faces = np.array([[1, 0, 0], [0, 1, 0], [0.65, 0.45, 0.61]])
    probe = np.array([0.76, 0.65, 0])
    assert (faces @ probe).argmax() == 2
    assert Src().enrol([[face] for face in faces], None)([probe]).argmax() == 0


def test_patches_weigh_by_how_well_they_identify(rng):
    gallery = rng.normal(size=(40, 2, 16))
    probes = np.stack([gallery[:, 0], rng.normal(size=(40, 16))], axis=1)
    assert patch_weights(gallery, probes, np.arange(40)) == pytest.approx([2, 0], abs=0.15)


class TestHybrid:
    @pytest.fixture
    def faces(self, rng):
        return rng.normal(size=(20, 3, 30)).astype(np.float32)

    def scores(self, hybrid, faces, probe, weights=(1, 1, 1)):
        coder = Coder(np.zeros(0), [], np.array(weights, np.float32))
        return hybrid.enrol([[face] for face in faces], [coder])([probe])[0]

    def test_the_elm_answers_an_enrolled_face_with_its_one_hot_label(self, faces):
        scores = self.scores(Hybrid(weighted=False), faces, faces[4])
        assert scores == pytest.approx(np.eye(20)[4], abs=0.02)

    def test_an_unsure_elm_hands_its_best_half_to_src(self, faces):
        probe = 0.55 * faces[4] + 0.45 * faces[9]
        elm = self.scores(Hybrid(weighted=False, gate=-1), faces, probe)
        scores, best = self.scores(Hybrid(weighted=False), faces, probe), np.argsort(-elm)[:9]
        assert scores[best] == pytest.approx(Dictionary(faces[best]).explained(probe), abs=1e-4)
        assert np.delete(scores, best).max() < scores[best].min()

    @pytest.mark.parametrize("gate", [-1, 9], ids=["elm", "src"])
    def test_weights_let_one_steady_patch_outvote_two_others(self, faces, gate):
        probe, weights = np.vstack([faces[4, :1], faces[9, 1:]]), (2.8, 0.1, 0.1)
        named = [
            self.scores(Hybrid(w, gate), faces, probe, weights).argmax() for w in (False, True)
        ]
        assert named == [9, 4]


def test_the_confidence_rule_worked_by_hand():
    # As distances from 0 to 1 these are 0, .2, .8, 1 (weight .5/.3) and .6, 0, 1, .4 (weight 5).
    scores = np.array([[10, 8, 2, 0], [-6, 0, -10, -4]], float)
    expected = 5 / 3 * np.array([1, 0.8, 0.2, 0]) + 5 * np.array([0.4, 1, 0, 0.6])
    assert confidence_rule(scores) == pytest.approx(expected)
    halves = np.vstack([scores / 2, scores / 2])
    assert Confidence(2).fuse(halves, None) == pytest.approx(expected)


@pytest.mark.parametrize("scores", [[[9, 0, 0, 0], [1, 1, 1, 1]], [[2, 1], [5, 3]]])
def test_the_confidence_rule_keeps_a_clear_winner_where_its_formula_breaks(scores):
    fused = confidence_rule(np.array(scores, float))
    assert fused[0] > fused[1:].max()


def test_evolution_finds_a_known_optimum(rng):
    best = np.array([0.6, 0.3, 0.1, 0])
    assert evolve(lambda w: -np.abs(w - best).sum(), 4, rng) == pytest.approx(best, abs=0.02)


def test_genetic_fusion_shuts_out_noise(rng):
    scores = rng.normal(size=(60, 3, 60))
    scores[np.arange(60), 1, np.arange(60)] += 3
    assert Genetic().learn(scores, np.arange(60))[1] > 0.75


def keypoints(rng, count=60):
    places = np.column_stack([rng.uniform(20, 70, (count, 2)), np.full(count, 3)])
    return Keypoints(places.astype(np.float32), rng.integers(0, 78, (count, 128), np.uint8))


def moved(points, shift):
    return Keypoints(points.places + np.float32(shift), points.descriptors)


def test_keypoints_match_their_own_copies_nearby_and_nothing_else(rng):
    own, other = keypoints(rng), keypoints(rng)
    gallery = [[other], [moved(own, (2, 1, 0))], [keypoints(rng, 0)], [moved(own, (0, 45, 0))]]
    score = MatchCount().enrol(gallery, None)
    assert score([own]).tolist() == [[0, 60, 0, 0]]
    assert not score([keypoints(rng, 0)]).any()


def test_compiled_keypoint_distances_agree_with_numpy(rng):
    one, other = keypoints(rng), keypoints(rng)
    one.places[:], other.places[:], one.descriptors[0] = 40, 41, 255
    squares = ((one.descriptors[:, None].astype(int) - other.descriptors) ** 2).sum(axis=2)
    found = KeypointGallery([one]).match(other)
    assert (found.nearest == squares.argmin(axis=1)).all()
    assert (found.distances == squares.min(axis=1)).all()


def test_hybrid_matching_measures_count_components_and_configuration(rng):
    own = keypoints(rng)
    own.places[:, :2] = rng.uniform((35, 45), (55, 70), (60, 2))  # all in the middle component
    gallery = [[own], [moved(own, (3, 4, 0))], [keypoints(rng, 0)]]
    counts, components, configuration = HybridMatching().enrol(gallery, None)([own])
    assert counts.tolist() == [60, 60, 0]
    assert components == pytest.approx([1 / 9, 1 / 9, 0])
    assert configuration == pytest.approx([0, -5, -2 * REACH_PX], abs=1e-3)


def test_contexts_match_only_with_like_place_size_and_histogram(rng):
    places = np.column_stack([10 * np.arange(4), np.zeros(4), np.full(4, 3)]).astype(np.float32)
    own = Keypoints(places, np.eye(4, 60, dtype=np.float32))
    unlike = Keypoints(places, own.descriptors[::-1])
    gallery = [[moved(own, (1, 1, 0))], [moved(own, (0, 4, 0))], [moved(own, (0, 0, 2))], [unlike]]
    assert ContextMatches().enrol(gallery, None)([own]).tolist() == [[4 / 4**0.5, 0, 0, 0]]


def test_cca_finds_what_two_sides_share(rng):
    shared = rng.normal(size=(400, 1))
    one, other = (np.hstack([shared, 3 * rng.normal(size=(400, 5))]) for _ in range(2))
    other = other @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    first, second = canonical_projections(one[:300], other[:300])
    assert np.corrcoef(first(one[300:])[:, 0], second(other[300:])[:, 0])[0, 1] > 0.97


def test_icp_undoes_a_rigid_move_but_not_a_change_of_shape():
    face = grid.blur(Model.load().reference.depth_mm, 1.5)
    shifted = np.roll(face, 1, axis=1) + 1 + 0.01 * grid.Y_MM
    same, rigid, rippled = -Icp().enrol([face, shifted, face + np.sin(grid.Y_MM)], None)(face)[0]
    assert same == pytest.approx(0, abs=1e-4)
    assert rigid < 0.1
    assert rippled > 0.4

"""An empty scene is seldom searched, and whoever enters it is seen at once."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from facelatch.doctor.timing import sample_frames
from facelatch.tracking.presence import SEARCH_EVERY_S, PresenceDetector, changed_blocks

FRAME_S = 1 / 30


@pytest.fixture
def camera(model):
    """`show` gives each frame's sighting, `searches` the time of each whole search, and `shares`
    how much of the frame each other one took in."""
    presence, state = PresenceDetector(), SimpleNamespace(now_s=0.0, searches=[], shares=[])

    def find(frame, scene, within):
        if within is None:
            state.searches.append(state.now_s)
        else:
            state.shares.append(within.mean())
        return model.finder.find(frame, scene=scene, within=within)

    def show(frames):
        seen = []
        for frame in frames:
            state.now_s += FRAME_S
            seen.append(presence.see(frame, SimpleNamespace(find=find), state.now_s))
        return seen

    state.show = show
    return state


def flickering(frame, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        depth = frame.depth + rng.integers(0, 20, frame.depth.shape, np.uint16)
        yield replace(frame, depth=depth * (rng.random(depth.shape, np.float32) > 0.1))


def test_a_still_scene_is_searched_twice_a_second_however_it_flickers(camera):
    assert not any(camera.show(flickering(sample_frames()[1], 120)))
    assert len(camera.shares) < 31
    later = np.diff([when for when in camera.searches if when > 1.5])
    assert len(later) > 2 and later == pytest.approx(SEARCH_EVERY_S, abs=1.1 * FRAME_S)


@pytest.mark.parametrize("smaller", [1, 2])
def test_whoever_comes_is_seen_in_their_first_frame_and_in_every_one_after(camera, smaller):
    (visitor, *_), wall = sample_frames()
    if smaller > 1:  # twice as far away
        far, small = wall.depth.copy(), visitor.depth[::2, ::2]
        far[120:360, 212:636] = np.where(small < 900, small + 520, far[120:360, 212:636])
        visitor = replace(visitor, depth=far, picture=None)
    camera.show([wall] * 50)
    assert camera.searches[-1] > camera.now_s - SEARCH_EVERY_S + 2 * FRAME_S
    assert all(camera.show([visitor] * 50))


def with_a_fan(frames):
    for number, frame in enumerate(frames):
        depth = frame.depth.copy()
        depth[:80, :80] = 700 + 200 * (number % 2)
        yield replace(frame, depth=depth)


def test_something_that_keeps_moving_has_only_its_own_corner_searched(camera):
    assert not any(camera.show(with_a_fan([sample_frames()[1]] * 70)))
    assert len(camera.searches) == 5 and 0 < max(camera.shares[-20:]) < 0.1


def test_whoever_creeps_in_beside_it_is_seen_as_soon_as_by_a_whole_search(camera, model):
    (visitor, *_), wall = sample_frames()
    frames = [wall] * 40
    for shift in range(520, 280, -3):  # less than a pixel a frame, once it is thinned
        depth = wall.depth.copy()
        head = visitor.depth[:, :-shift]
        depth[:, shift:] = np.where(head < 900, head, depth[:, shift:])
        frames.append(replace(visitor, depth=depth, picture=None))
    frames = list(with_a_fan(frames))
    first = next(n for n, frame in enumerate(frames) if model.finder.find(frame).faces)
    assert first > 50 and camera.show(frames)[first]


def test_changed_blocks_are_those_in_which_most_pixels_have_moved():
    rng = np.random.default_rng(0)
    before, now = rng.choice(np.array([0, 500, 515, 900, 3000], np.float32), (2, 40, 63))
    a, b = (np.where(each > 0, each, 1700).clip(0, 1700)[:36, :60] for each in (before, now))
    expected = (abs(a - b) > 30 + 2e-5 * a * b).reshape(6, 6, 10, 6).mean(axis=(1, 3)) > 2 / 3
    assert expected.any() and np.array_equal(changed_blocks(before, now), expected)

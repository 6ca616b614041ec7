"""An empty scene is seldom searched, and whoever enters it is seen at once."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from facelatch.doctor.timing import sample_frames
from facelatch.tracking.presence import SEARCH_EVERY_S, PresenceDetector

FRAME_S = 1 / 30


@pytest.fixture
def camera(model):
    """`show` gives each frame's sighting, and `searches` the time of each search."""
    presence, state = PresenceDetector(), SimpleNamespace(now_s=0.0, searches=[])

    def find(frame, scene):
        state.searches.append(state.now_s)
        return model.finder.find(frame, scene=scene)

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

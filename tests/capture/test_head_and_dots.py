"""What the driver reads in an exposure, on real people."""

import numpy as np
import pytest

from facelatch.capture.dots import plainly_dotted, spottiness
from facelatch.capture.frame import Lens
from facelatch.capture.head import nearest_head
from facelatch.capture.reader import list_captures, read_capture

LENS = Lens(480, 848, 425, 425, 240, 424)


@pytest.mark.parametrize("day", ["dots", "glasses", "beard", "cap", "tilt"])
def test_real_heads_are_found_and_dots_told_from_their_own_features(shared_data, day):
    for capture in list_captures(shared_data / "everyday" / day).values():
        frame = next(read_capture(capture))
        head = nearest_head(frame.depth, frame.unit_mm, frame.lens)
        face = frame.picture.pixels[head.box(50, 75)]
        exposed = (face * (110 / np.median(face))).clip(0, 255).astype(np.uint8)
        assert plainly_dotted(spottiness(exposed), None) == (day == "dots"), capture


def with_a_head(depth, column, row, distance_mm):
    rows, columns = np.indices(depth.shape)
    across, down = ((columns - column) / 80, (rows - row) / 115) * np.array(distance_mm / 425)
    depth[np.hypot(across, down) < 1] = distance_mm
    return depth


def test_the_nearest_head_is_chosen_and_neither_a_wall_nor_a_hand():
    depth = np.full((848, 480), 2500, np.uint16)
    depth[:, :60] = np.linspace(300, 700, 60)
    depth[500:620, 380:440] = 350
    assert nearest_head(depth, 1, LENS) is None
    head = nearest_head(with_a_head(with_a_head(depth, 380, 150, 900), 240, 400, 520), 1, LENS)
    assert head.distance_mm == 520 and (head.column, head.row) == pytest.approx((240, 400), abs=20)

"""How alike the network finds strangers in plain photographs, of which more can be had."""

from pathlib import Path

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.channels.network import EYES_PX, SIDE_PX
from facelatch.errors import FacelatchError
from facelatch.model import Model
from facelatch_trainer.work import shown

_MIN_PEOPLE, _MAX_PHOTOGRAPHS = 10, 5000
_SEARCHED_PX, _BORDER_PX = 160, 40


def stranger_likenesses(model: Model, folder: Path) -> Array:
    """For every two photographs of different people. `folder` holds a folder a person."""
    assert model.network
    paths = [path for path in sorted(folder.glob("*/[!.]*")) if path.is_file()][:_MAX_PHOTOGRAPHS]
    portraits = {path: _portrait(model, path) for path in shown(paths, "Reading photographs")}
    found = {path: portrait for path, portrait in portraits.items() if portrait is not None}
    owners = np.array([path.parent.name for path in found])
    if len(set(owners)) < _MIN_PEOPLE:
        raise FacelatchError(
            f"{folder} must hold photographs of {_MIN_PEOPLE} people or more, in a folder each; "
            f"faces of {len(set(owners))} were found"
        )
    vectors = np.array([model.network.embed(portrait) for portrait in found.values()])
    likenesses: Array = np.arctanh(
        (vectors @ vectors.T)[owners[:, None] < owners].clip(-0.98, 0.98)
    )
    return likenesses


def _portrait(model: Model, path: Path) -> Array | None:
    assert model.finder.landmarks
    grey = (
        cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
        if path.stat().st_size
        else None
    )
    if grey is None:
        raise FacelatchError(f"{path} is damaged, or no picture")
    zoom = _SEARCHED_PX / max(grey.shape)
    grey = np.pad(cv2.resize(grey, None, None, zoom, zoom, cv2.INTER_AREA), _BORDER_PX, "edge")
    points = model.finder.landmarks.detect(grey)
    if points is None:
        return None
    warp = cv2.estimateAffinePartial2D(points[:2], np.array(EYES_PX, np.float32))[0]
    return cv2.warpAffine(grey, warp, (SIDE_PX, SIDE_PX))

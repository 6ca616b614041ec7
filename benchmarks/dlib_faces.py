"""dlib's detector and face network, as the yardstick. Its weights are for benchmarks alone."""

from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Frame

# Found without importing the package, which needs setuptools' retired pkg_resources.
_WEIGHTS = Path(find_spec("face_recognition_models").origin).with_name("models")


class Dlib:
    def __init__(self) -> None:
        self._detect = dlib.get_frontal_face_detector()
        self._landmarks = dlib.shape_predictor(
            str(_WEIGHTS / "shape_predictor_5_face_landmarks.dat")
        )
        network = _WEIGHTS / "dlib_face_recognition_resnet_model_v1.dat"
        self._network = dlib.face_recognition_model_v1(str(network))

    def describe(self, image: Array, enlarge: int = 0) -> Array | None:
        """Of the largest face in an RGB image."""
        boxes = self._detect(image, enlarge)
        if not boxes:
            return None
        landmarks = self._landmarks(image, max(boxes, key=lambda box: box.area()))
        return np.array(self._network.compute_face_descriptor(image, landmarks))


def as_photo(frame: Frame) -> Array:
    """Linear infrared with the exposure and gamma that a photo would have."""
    pixels = frame.picture.pixels
    levels = (pixels / np.percentile(pixels[pixels > 0], 99.5)).clip(0, 1) ** (1 / 2.2)
    return np.dstack([(255 * levels).astype(np.uint8)] * 3)

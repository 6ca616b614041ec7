"""The grid on which every face is laid, and the few operations on its maps.

Face coordinates are millimetres from the reference face's nose tip, along the axes of a camera
that looks straight at it: x to the right, y down, z away from the camera.
"""

import math

import cv2
import numpy as np

from facelatch.arrays import Array, compiled

PITCH_MM = 1.5
ROWS, COLUMNS = SIZE = (128, 112)
HALF_SIZE = (ROWS // 2, COLUMNS // 2)
NOSE_ROW, NOSE_COLUMN = 70.0, 55.5

Y_MM, X_MM = (
    (np.indices(SIZE) - np.reshape([NOSE_ROW, NOSE_COLUMN], (2, 1, 1))) * PITCH_MM
).astype(np.float32)

# From mid-forehead to the chin and from cheek to cheek: no hair, ears or neck.
FACE = (np.abs(X_MM / 60) ** 2.5 + np.abs((Y_MM + 6) / 72) ** 2.5) <= 1
HALF_FACE = FACE[::2, ::2]


def blur(image: Array, sigma_mm: float) -> Array:
    sigma = sigma_mm / PITCH_MM
    side = 2 * math.ceil(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def blur_within(image: Array, weights: Array, sigma_mm: float) -> Array:
    """Of the pixels that have weight. Far from them all, it fades to 0."""
    blurred: Array = blur(image * weights, sigma_mm) / (blur(weights, sigma_mm) + 0.1)
    return blurred


def halved(image: Array) -> Array:
    return cv2.resize(image, HALF_SIZE[::-1], interpolation=cv2.INTER_AREA)


def doubled(image: Array) -> Array:
    return cv2.resize(image, SIZE[::-1], interpolation=cv2.INTER_CUBIC)


def coarse(image: Array) -> Array:
    """The face's every other cell, smoothed, as a vector."""
    cells: Array = blur(image, 2)[::2, ::2][HALF_FACE]
    return cells


def fill(image: Array, known: Array) -> Array:
    """Continue the known pixels smoothly into the others, from coarse to fine."""
    return _push_pull(np.where(known, image, 0).astype(np.float32), known.astype(np.float32))


def _push_pull(weighted: Array, weight: Array) -> Array:
    if min(weight.shape) <= 4:
        around = np.full_like(weight, weighted.sum() / max(weight.sum(), 1e-6))
    else:
        coarse = _push_pull(*_strengthened(cv2.pyrDown(weighted), cv2.pyrDown(weight)))
        around = cv2.pyrUp(coarse, dstsize=weight.shape[::-1])
    return _made_up(weighted, weight, around)


@compiled
def _strengthened(weighted: Array, weight: Array) -> tuple[Array, Array]:
    """A coarse pixel counts in full once a quarter of it is known."""
    for y in range(weight.shape[0]):
        for x in range(weight.shape[1]):
            share = max(weight[y, x], np.float32(0.25))
            weighted[y, x], weight[y, x] = weighted[y, x] / share, weight[y, x] / share
    return weighted, weight


@compiled
def _made_up(weighted: Array, weight: Array, around: Array) -> Array:
    for y in range(weight.shape[0]):
        for x in range(weight.shape[1]):
            around[y, x] = weighted[y, x] + (np.float32(1) - weight[y, x]) * around[y, x]
    return around


def slopes(image: Array) -> tuple[Array, Array]:
    """The change a millimetre along x and along y."""
    scale = 1 / (2 * PITCH_MM)
    return (
        cv2.Sobel(image, cv2.CV_32F, 1, 0, ksize=1, scale=scale, borderType=cv2.BORDER_REPLICATE),
        cv2.Sobel(image, cv2.CV_32F, 0, 1, ksize=1, scale=scale, borderType=cv2.BORDER_REPLICATE),
    )


def normals(depth_mm: Array) -> Array:
    """Unit normals (3, rows, columns), out of the face."""
    along_x, along_y = slopes(depth_mm)
    length = np.sqrt(along_x**2 + along_y**2 + 1)
    return np.stack([along_x / length, along_y / length, -1 / length])


def shaded(depth_mm: Array) -> Array:
    """The surface lit from the upper left, from 0 to 1, for people to look at."""
    light: Array = np.tensordot((-0.35, -0.4, -0.85), normals(depth_mm), 1).clip(0, 1)
    return light

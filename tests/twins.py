"""Plain NumPy versions of the compiled kernels."""

import cv2
import numpy as np

from facelatch.capture.raster import rasterise
from facelatch.face import grid
from facelatch.face.front import MAX_STEP_MM

# Clockwise from top left.
NEIGHBOURS = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
DIRECTIONS = [(0, 1), (-1, 1), (-1, 0), (-1, -1)]


def plain_lndp_histograms(maps, scale, order):
    radius, (patch_rows, patch_columns) = scale.radius, scale.patch
    count, rows, columns = maps.shape

    def inner(image, dy=0, dx=0):
        """The image less a rim of one radius, seen from a neighbour's place."""
        top, left = radius * (1 + dy), radius * (1 + dx)
        height, width = image.shape[1] - 2 * radius, image.shape[2] - 2 * radius
        return image[:, top : top + height, left : left + width]

    across = columns // patch_columns
    patches = rows // patch_rows * across
    patch_of = np.arange(rows)[:, None] // patch_rows * across + np.arange(columns) // patch_columns
    first_bin = (np.arange(count)[:, None, None] * patches + patch_of) * 256
    margin = order * radius
    padded = np.pad(maps.astype(np.float32), ((0, 0), (margin, margin), (margin, margin)), "edge")
    histograms = []
    for direction in DIRECTIONS:
        derivative = padded
        for _ in range(order - 1):
            derivative = inner(derivative) - inner(derivative, *direction)
        codes = np.zeros(maps.shape, np.uint8)
        for neighbour in NEIGHBOURS:
            codes = codes << 1 | (inner(derivative) * inner(derivative, *neighbour) <= 0)
        counts = np.bincount((first_bin + codes).ravel(), minlength=count * patches * 256)
        histograms.append(counts.reshape(count, patches, 256))
    return np.concatenate(histograms, axis=2).astype(np.uint16)


def plain_from_the_front(crop, pose):
    (fx, fy, cx, cy), depth = crop.lens, crop.depth_mm.ravel()
    rows, columns = np.indices(crop.depth_mm.shape).reshape(2, -1)
    points = np.column_stack([(columns - cx) / fx * depth, (rows - cy) / fy * depth, depth])
    x, y, z = ((points - pose.nose_mm) @ pose.rotation).T
    cells = x / grid.PITCH_MM + grid.NOSE_COLUMN, y / grid.PITCH_MM + grid.NOSE_ROW
    down = crop.depth_mm.shape[1]
    firsts = np.arange(len(depth)).reshape(-1, down)[:-1, :-1].reshape(-1, 1)
    triangles = np.vstack([firsts + (1, down, 0), firsts + (1, down, down + 1)])
    whole = (depth[triangles].min(axis=1) > 0) & (np.ptp(depth[triangles], axis=1) < MAX_STEP_MM)
    corners = np.column_stack([*cells, z, crop.picture.ravel()])
    return rasterise(corners, triangles[whole], grid.SIZE)


def plain_painted_over(picture, strays):
    usual = cv2.medianBlur(picture, 5)
    unusual = (picture > usual * 1.25) | (picture * 1.25 < usual)
    beside = cv2.dilate(strays.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    kept = (~(strays | (beside & unusual))).astype(np.float32)
    total, weight = (cv2.GaussianBlur(one, (7, 7), 1) for one in (picture * kept, kept))
    return np.where(kept, picture, total / weight)

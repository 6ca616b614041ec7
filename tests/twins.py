"""Plain NumPy versions of the compiled kernels."""

import numpy as np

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

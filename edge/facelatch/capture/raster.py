"""A z-buffer: draws meshes as a camera sees them, and turns depth images to face the front."""

import numpy as np

from facelatch.arrays import Array, compiled


def rasterise(corners: Array, triangles: Array, size: tuple[int, int]) -> Array:
    """Draw the nearest surface at each pixel.

    `corners` (n, 3 + k) holds column, row, distance and k values to interpolate. The result
    (rows, columns, 1 + k) holds the distance, infinite where nothing was drawn, and those values.
    """
    image = np.zeros((*size, corners.shape[1] - 2), np.float32)
    image[..., 0] = np.inf
    _draw(
        np.ascontiguousarray(corners, np.float32), np.ascontiguousarray(triangles, np.int32), image
    )
    return image


@compiled
def _draw(corners: Array, triangles: Array, image: Array) -> None:
    rows, columns, channels = image.shape
    for t in range(len(triangles)):
        # Unsigned, which spares Numba a test for negative indices at each use.
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        ax, ay, bx, by = corners[a, 0], corners[a, 1], corners[b, 0], corners[b, 1]
        cx, cy = corners[c, 0], corners[c, 1]
        left, right = max(np.ceil(min(ax, bx, cx)), 0), min(np.floor(max(ax, bx, cx)), columns - 1)
        top, bottom = max(np.ceil(min(ay, by, cy)), 0), min(np.floor(max(ay, by, cy)), rows - 1)
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if not (left <= right) & (top <= bottom) & (area != 0):
            continue
        for y in range(np.uint32(top), np.uint32(bottom + 1)):
            for x in range(np.uint32(left), np.uint32(right + 1)):
                dx, dy = np.float32(x) - ax, np.float32(y) - ay
                wb = (dx * (cy - ay) - (cx - ax) * dy) / area
                wc = ((bx - ax) * dy - dx * (by - ay)) / area
                wa = np.float32(1) - wb - wc
                # The slack keeps rounding from opening cracks along shared edges.
                if min(wa, wb, wc) < -1e-4:
                    continue
                if wa * corners[a, 2] + wb * corners[b, 2] + wc * corners[c, 2] < image[y, x, 0]:
                    for k in range(channels):
                        image[y, x, k] = (
                            wa * corners[a, 2 + k] + wb * corners[b, 2 + k] + wc * corners[c, 2 + k]
                        )

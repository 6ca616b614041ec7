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
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by = corners[a, 0], corners[a, 1], corners[b, 0], corners[b, 1]
        cx, cy = corners[c, 0], corners[c, 1]
        left = int(np.ceil(max(min(ax, bx, cx), 0)))
        right = int(np.floor(min(max(ax, bx, cx), columns - 1)))
        top = int(np.ceil(max(min(ay, by, cy), 0)))
        bottom = int(np.floor(min(max(ay, by, cy), rows - 1)))
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if left > right or top > bottom or area == 0:
            continue
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                wb = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                wc = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                wa = 1 - wb - wc
                # The slack keeps rounding from opening cracks along shared edges.
                if min(wa, wb, wc) < -1e-4:
                    continue
                if wa * corners[a, 2] + wb * corners[b, 2] + wc * corners[c, 2] < image[y, x, 0]:
                    for k in range(channels):
                        image[y, x, k] = (
                            wa * corners[a, 2 + k] + wb * corners[b, 2 + k] + wc * corners[c, 2 + k]
                        )

"""A search key: all that the shortlist needs of a template, and all that stays in memory.

It is one signed byte for each number of the person's mean shape, and then of each view's.
"""

import numpy as np

from facelatch.arrays import Array, compiled

_HEADER = np.dtype([("size", "<u2"), ("views", "<u2"), ("step", "<f4")])


def make(shapes: Array) -> bytes:
    """From the views' shapes (views, length)."""
    step = np.abs(shapes).max() / 127 or 1
    codes = np.rint(np.vstack([shapes.mean(axis=0), shapes]) / step).astype(np.int8)
    header = np.array((_HEADER.itemsize + codes.size, len(shapes), step), _HEADER)
    return b"".join([header.tobytes(), codes.tobytes()])


def of_template(packed: bytes) -> bytes:
    """A packed template begins with its key, so no model is needed to take it out."""
    return packed[: int.from_bytes(packed[:2], "little")]


def shapes(key: bytes) -> Array:
    """(views, length)"""
    _, views, step = np.frombuffer(key, _HEADER, 1).item()
    codes = np.frombuffer(key, np.int8, offset=_HEADER.itemsize).reshape(views + 1, -1)
    scaled: Array = codes[1:] * np.float32(step)
    return scaled


def means(keys: list[bytes], length: int) -> tuple[Array, Array]:
    """The mean shapes, as codes (people, length) and the size of each person's step."""
    record = np.dtype([("header", _HEADER), ("mean", "i1", (length,))])
    records = np.frombuffer(b"".join([key[: record.itemsize] for key in keys]), record)
    return records["mean"], records["header"]["step"]


@compiled
def squared_distances(codes: Array, steps: Array, shape: Array) -> Array:
    """From `shape` to each of the `means`."""
    distances = np.empty(len(codes), np.float32)
    for person in range(len(codes)):
        total = np.float32(0)
        for i in range(len(shape)):
            gap = np.float32(codes[person, i]) * steps[person] - shape[i]
            total += gap * gap
        distances[person] = total
    return distances

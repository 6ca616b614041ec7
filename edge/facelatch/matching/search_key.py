"""A search key: all that the shortlist needs of a template, and all that stays in memory.

It is one signed byte for each number of the person's mean embedding, of their mean shape, and
then of each view's shape. Someone without an embedding has zeros.
"""

import numpy as np

from facelatch.arrays import Array, compiled, unit
from facelatch.channels.channel import CODE_STEP
from facelatch.channels.network import LENGTH

_HEADER = np.dtype(
    [("size", "<u2"), ("views", "<u2"), ("step", "<f4"), ("embedding", "i1", (LENGTH,))]
)


def make(shapes: Array, embeddings: Array | None = None) -> bytes:
    """From the views' shapes (views, length), and their embeddings at any scale."""
    step = np.abs(shapes).max() * CODE_STEP or 1
    codes = np.rint(np.vstack([shapes.mean(axis=0), shapes]) / step).astype(np.int8)
    mean = np.zeros(LENGTH) if embeddings is None else unit(embeddings.mean(axis=0))
    embedding = np.rint(mean / CODE_STEP)
    header = np.array((_HEADER.itemsize + codes.size, len(shapes), step, embedding), _HEADER)
    return b"".join([header.tobytes(), codes.tobytes()])


def of_template(packed: bytes) -> bytes:
    """A packed template begins with its key, so no model is needed to take it out."""
    return packed[: int.from_bytes(packed[:2], "little")]


def shapes(key: bytes) -> Array:
    """(views, length)"""
    views, step = int.from_bytes(key[2:4], "little"), np.frombuffer(key, "<f4", 1, 4)
    codes = np.frombuffer(key, np.int8, offset=_HEADER.itemsize).reshape(views + 1, -1)
    scaled: Array = codes[1:] * step
    return scaled


def means(keys: list[bytes], length: int) -> tuple[Array, Array, Array]:
    """The mean shapes' codes (people, length), the size of their steps, and the embeddings'."""
    record = np.dtype([("header", _HEADER), ("mean", "i1", (length,))])
    records = np.frombuffer(b"".join([key[: record.itemsize] for key in keys]), record)
    return records["mean"], records["header"]["step"], records["header"]["embedding"]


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


@compiled
def cosines(codes: Array, embedding: Array) -> Array:
    """Between a unit `embedding` and each of the `means`."""
    products = np.empty(len(codes), np.float32)
    for person in range(len(codes)):
        total = np.float32(0)
        for i in range(len(embedding)):
            total += np.float32(codes[person, i]) * embedding[i]
        products[person] = total * CODE_STEP
    return products

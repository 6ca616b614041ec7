"""The type of the arrays that pass between stages, and the way the work on them is run."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import cv2
import numba
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

# What OpenCV and Numba accept and return: their type hints know no element type.
Array = NDArray[Any]

# Sums may be taken in any order, and so many terms at a time. NaN and infinity keep their meaning.
_ANY_ORDER = {"reassoc", "contract", "nsz", "arcp"}
_Function = TypeVar("_Function", bound=Callable[..., Any])


@cache
def use_one_core() -> None:
    """On maps this small, threads cost more than they save."""
    threadpool_limits(1)
    cv2.setNumThreads(1)


def quiet_opencv() -> None:
    """Errors only. The setting moved in OpenCV 4.13."""
    logging: Any = getattr(cv2.utils, "logging", cv2)
    logging.setLogLevel(2)


def compiled(kernel: _Function) -> _Function:
    """Compile on first call and keep the machine code on disk, so a restart compiles nothing."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_ANY_ORDER)
    return cast(_Function, compile_(kernel))


def unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    scaled: Array = vectors / (lengths[..., None] + np.float32(1e-9))
    return scaled

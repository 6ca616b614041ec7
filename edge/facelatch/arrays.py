"""The type of the arrays that pass between stages, and the way hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

# What OpenCV and Numba accept and return: their type hints know no element type.
Array = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(kernel: _Function) -> _Function:
    """Compile on first call and keep the machine code on disk, so a restart compiles nothing."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(kernel))

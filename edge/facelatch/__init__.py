"""Facelatch at the door, and its recogniser for other programs.

Each name is imported on first use, so that a command that needs none of them starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from facelatch.capture.frame import Frame, Lens, Picture
    from facelatch.capture.reader import read_capture
    from facelatch.errors import FacelatchError
    from facelatch.face.enrolment import Enrolment, PoorCapture
    from facelatch.matching.verdict import Verdict
    from facelatch.model import Model
    from facelatch.networks import Networks
    from facelatch.recognizer import Recognizer

__all__ = [
    "Enrolment",
    "FacelatchError",
    "Frame",
    "Lens",
    "Model",
    "Networks",
    "Picture",
    "PoorCapture",
    "Recognizer",
    "Verdict",
    "read_capture",
]
_MODULES = {
    "capture.frame": ("Frame", "Lens", "Picture"),
    "capture.reader": ("read_capture",),
    "errors": ("FacelatchError",),
    "face.enrolment": ("Enrolment", "PoorCapture"),
    "matching.verdict": ("Verdict",),
    "model": ("Model",),
    "networks": ("Networks",),
    "recognizer": ("Recognizer",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""The report that an owner can send: words and numbers, and no image."""

import json
import platform
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from facelatch.doctor.camera import CameraTrial
from facelatch.doctor.result import Result
from facelatch.errors import FacelatchError

VERSION = 1
PACKAGES = ("facelatch", "pyrealsense2", "opencv-python-headless", "numpy", "onnxruntime")


def refuse_bad_path(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise FacelatchError(f"{path} exists: remove it, or choose another name")
    if not path.parent.is_dir():
        raise FacelatchError(f"{path.parent} is not a folder")


def save_report(path: Path, results: list[Result], trial: CameraTrial) -> None:
    software = {"python": platform.python_version(), "system": platform.platform()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            software[package] = version(package)
    report = {
        "v": VERSION,
        "software": software,
        "simulated": trial.stand_in is not None,
        "camera": asdict(trial.info) if trial.info else None,
        "checks": [asdict(result) for result in results],
        "exposures": [asdict(reading) for reading in trial.readings],
    }
    try:
        with path.open("x", encoding="utf-8") as file:
            json.dump(report, file, indent=1)
    except OSError as error:
        raise FacelatchError(f"{path}: {error.strerror}") from None

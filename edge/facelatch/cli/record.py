"""`facelatch record`."""

import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import HomeOption, say
from facelatch.errors import FacelatchError

if TYPE_CHECKING:
    from facelatch.home import Home

MAX_SECONDS = 30


def record(
    file: Annotated[Path, typer.Argument(metavar="FILE.db3")],
    seconds: Annotated[float, typer.Option(help=f"How long, up to {MAX_SECONDS}.")] = 3,
    home: HomeOption = None,
) -> None:
    """Record the live camera as a capture, for `enroll` and `identify`."""
    from facelatch.capture.realsense import RealSenseCamera  # a recording is in its SDK's format
    from facelatch.config import open_home

    if file.suffix != ".db3":
        raise FacelatchError(f"{file}: a recording's name must end in .db3")
    if file.exists():
        raise FacelatchError(f"{file} exists: remove it, or choose another name")
    if not file.parent.is_dir():
        raise FacelatchError(f"{file.parent} is not a folder")
    if not 0 < seconds <= MAX_SECONDS:
        raise FacelatchError(f"--seconds must be above 0, and at most {MAX_SECONDS}")
    found, config = open_home(home)
    require_free_camera(found)
    # The SDK makes its file readable by all, so it does so in a folder that is not.
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".recording-") as private:
        draft = Path(private, "draft.db3")
        with RealSenseCamera(config.camera, record_to=draft) as camera:
            camera.read()
            say(f"Recording for {seconds:g} s.")
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                camera.read()
        draft.chmod(0o600)
        draft.rename(file)
    size_mb = file.stat().st_size / 1e6
    say(f"Saved {file} ({size_mb:.0f} MB). It is not encrypted: delete it when you are done.")


def require_free_camera(home: "Home") -> None:
    from facelatch.doctor.running import STOP_FIRST, running_status

    if running_status(home):
        raise FacelatchError(f"the camera is in use: {STOP_FIRST}")

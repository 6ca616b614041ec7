"""RealSense recordings (.db3, .bag) as frames."""

import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_args

from facelatch.capture.camera import Rotation
from facelatch.capture.exposure import Inspected, Inspector
from facelatch.capture.frame import CaptureError, Frame, PictureKind
from facelatch.capture.framesets import (
    Unpacker,
    color_of,
    first_line,
    infrared_of,
    new_context,
    sdk,
)
from facelatch.capture.pairing import Pairer

NOTE_VERSION = 1
PREVIEW_FRAMESETS = 60  # enough for a projector that is slow to begin alternating
STALL_S = 20
START_S = 1  # until playback has begun, it says that it has stopped
PLAYS = 5


def read_recording(path: Path) -> Iterator[Frame]:
    """Every frame, in order, with dot-free infrared if there is any, else colour, else neither."""
    if not path.is_file():
        raise CaptureError(f"{path}: no such recording")
    count = 0
    try:
        with closing(_play(path)) as framesets:
            preview = list(islice(framesets, PREVIEW_FRAMESETS))
            rotation = _noted_rotation(path)
            kind, dotted = _picture_in(preview, rotation)
            pairer = Pairer(kind, expect_dots=dotted)
            for inspected in _inspect(chain(preview, framesets), rotation, kind):
                if pair := pairer.add(inspected):
                    count += 1
                    yield pair.frame()
    except (RuntimeError, sqlite3.Error) as error:
        cause = first_line(error).rpartition("Reason: ")[2]
        raise CaptureError(f"{path}: damaged, or not a RealSense recording ({cause})") from error
    except CaptureError as error:
        raise CaptureError(f"{path}: {error}") from error
    if not count:
        raise CaptureError(f"{path}: the recording holds no usable depth frames")


def note_rotation(path: Path, rotation: Rotation) -> None:
    """Say in a .db3 how its camera was mounted. It is SQLite, and the SDK ignores our table."""
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE facelatch (version INTEGER, rotation INTEGER)")
            database.execute("INSERT INTO facelatch VALUES (?, ?)", (NOTE_VERSION, rotation))
    except sqlite3.Error as error:
        raise CaptureError(f"the recording could not be finished: {error}") from error


def _noted_rotation(path: Path) -> Rotation | None:
    """None if another program recorded it."""
    if path.suffix.lower() != ".db3":
        return None
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'facelatch'").fetchone():
            return None
        notes = database.execute("SELECT version, rotation FROM facelatch").fetchmany(2)
    if notes not in [[(NOTE_VERSION, turn)] for turn in get_args(Rotation)]:
        raise CaptureError("its note on the camera's mounting is damaged, or from a newer version")
    rotation: Rotation = notes[0][1]
    return rotation


def _play(path: Path) -> Generator[Any, None, None]:
    """On a busy machine the SDK may lose the last frameset, which in a snapshot is the only one."""
    for _ in range(PLAYS):
        with closing(_play_once(path)) as framesets:
            for first in framesets:
                yield first
                yield from framesets
                return


def _play_once(path: Path) -> Generator[Any, None, None]:
    rs = sdk()
    pipeline = rs.pipeline(new_context())
    request = rs.config()
    request.enable_device_from_file(str(path), repeat_playback=False)
    playback = request.resolve(pipeline).get_device().as_playback()
    playback.set_real_time(False)  # or frames are dropped while we compute
    pipeline.start(request)
    try:
        deadline, wait_ms = time.monotonic() + STALL_S, 1000 * START_S
        while True:
            # Asked before the wait, so that a last frame cannot slip in between the two.
            ended = playback.current_status() == rs.playback_status.stopped
            arrived, frameset = pipeline.try_wait_for_frames(wait_ms)
            wait_ms = 50
            if arrived:
                frameset.keep()  # the preview holds more than the SDK's pool expects
                yield frameset
                deadline = time.monotonic() + STALL_S
            elif ended:
                return
            elif time.monotonic() > deadline:
                raise RuntimeError("playback stalled")
    finally:
        pipeline.stop()


def _inspect(
    framesets: Iterable[Any], rotation: Rotation | None, kind: PictureKind | None
) -> Iterator[Inspected]:
    unpacker = Unpacker(rotation or 0, infrared=kind == "infrared", color=kind == "color")
    inspector = Inspector()
    for frameset in framesets:
        yield from map(inspector.inspect, unpacker.unpack(frameset))


def _picture_in(preview: list[Any], rotation: Rotation | None) -> tuple[PictureKind | None, bool]:
    """The kind to use, and whether some exposures have dots."""
    has_color = any(color_of(each) for each in preview)
    if has_color and rotation is not None:  # we record colour only where it is the picture
        return "color", True
    if any(infrared_of(each) for each in preview):
        seen = list(_inspect(preview, rotation, "infrared"))
        telling = [each for each in seen if each.head] or seen
        if not all(each.dotted for each in telling):
            return "infrared", any(each.dotted for each in seen)
    return "color" if has_color else None, True

"""RealSense recordings (.db3, .bag) as frames."""

import sqlite3
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_args

from facelatch.capture.camera import Rotation
from facelatch.capture.frame import CaptureError, Frame
from facelatch.capture.framesets import (
    TO_GREY,
    FrameAssembler,
    first_line,
    has_dots,
    new_context,
    sdk,
)

NOTE_VERSION = 1
PREVIEW_FRAMESETS = 6  # enough to see whether the projector alternates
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
            assembler = _assembler_for(preview, _noted_rotation(path))
            for frameset in chain(preview, framesets):
                if frame := assembler.newest([frameset]):
                    count += 1
                    yield frame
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


def _noted_rotation(path: Path) -> Rotation:
    if path.suffix.lower() != ".db3":
        return 0
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'facelatch'").fetchone():
            return 0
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


def _assembler_for(preview: list[Any], rotation: Rotation) -> FrameAssembler:
    infrareds = [image for each in preview if (image := each.get_infrared_frame(1))]
    dots = {has_dots(image) for image in infrareds if image.profile.format().name == "y8"}
    if False in dots:
        return FrameAssembler("infrared", rotation, alternating=True in dots)
    colors = [image for each in preview if (image := each.get_color_frame())]
    if colors and colors[0].profile.format().name in TO_GREY:
        return FrameAssembler("color", rotation)
    return FrameAssembler(None, rotation)

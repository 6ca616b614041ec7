"""Looks at the sample people, as a door takes them."""

from functools import cache
from itertools import islice

from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES
from facelatch.model import Model
from facelatch.tracking.look import look_of
from live_frames import endless

model = cache(Model.load)


@cache
def frames(name, kind="visits"):
    return list(read_capture(SAMPLES / kind / name))


@cache
def look_at(name):
    """Its bytes."""
    track = model().track()
    for frame in islice(endless(frames(name)), 6):
        track.see(frame)
    return look_of(track, model().reference).to_bytes()

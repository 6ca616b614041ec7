"""Enrolment before a live camera, in the daemon's child or in a command that has the camera."""

import time
from collections.abc import Iterator

from facelatch.capture.frame import Frame
from facelatch.control.requests import Coach, Progress
from facelatch.daemon.visit_detector import Hint, VisitDetector
from facelatch.face.enrolment import Enrolment
from facelatch.matching.verdict import Verdict
from facelatch.recognizer import Recognizer

TRIAL_S = 20


def scan(
    recognizer: Recognizer, frames: Iterator[Frame], coach: Coach, limit_s: float
) -> Enrolment:
    """When time runs out, what was taken is judged like any capture, and may be refused."""
    session = recognizer.begin_enrolment()
    give_up_at = time.monotonic() + limit_s
    for frame in frames:
        coaching = session.see(frame)
        coach(Progress(hint=coaching.hint, fraction=coaching.progress))
        if session.done or time.monotonic() > give_up_at:
            break
    return session.finish()


def try_match(
    recognizer: Recognizer, start_within_mm: float, frames: Iterator[Frame], coach: Coach
) -> Verdict:
    """One visit, exactly as the door would take it."""
    detector = VisitDetector(recognizer, start_within_mm)
    hint = "look at the camera"
    give_up_at = time.monotonic() + TRIAL_S
    for frame in frames:
        seen = detector.see(frame, time.monotonic())
        if isinstance(seen, Verdict):
            return seen
        hint = seen.problem if isinstance(seen, Hint) else hint
        coach(Progress(hint=hint, fraction=1))
        if not detector.busy and time.monotonic() > give_up_at:
            break
    return Verdict("no_face", "nobody faced the camera")

"""Enrolment before a live camera, in the daemon's child or in a command that has the camera."""

import math
import time
from collections.abc import Iterator

from facelatch.capture.frame import Frame
from facelatch.control.requests import Coach, Progress
from facelatch.daemon.visit_detector import GONE_FRAMES, Hint, VisitDetector
from facelatch.face.enrolment import Enrolment, PoorCapture
from facelatch.matching.verdict import Verdict
from facelatch.recognizer import Recognizer

TRIAL_S = 20
# Without an operator: the whole scan, and how long the face may be out of view.
UNATTENDED_S, ABSENT_S = 45, 3
LOOK_UP_S = 1  # from the keypad
# Someone who just happens to stand there does not turn their head as they are told.
LEAST_PROGRESS = 0.6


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


def scan_unattended(
    recognizer: Recognizer, frames: Iterator[tuple[Frame, float]], coach: Coach
) -> Enrolment:
    """Each frame comes with its time. `coach` gets the share of poses that are done in their
    order, and a hint only if the face cannot be read. It ends soon after the person has gone."""
    session = recognizer.begin_enrolment()
    began_s = seen_s = math.inf
    missed, progress = 0, 0.0
    for frame, now_s in frames:
        if now_s < (began_s := min(began_s, now_s)) + LOOK_UP_S:
            coach(Progress(hint="", fraction=0))
            continue
        coaching = session.see(frame)
        sighting, progress = coaching.sighting, coaching.progress
        seen_s, missed = (now_s, 0) if sighting else (min(seen_s, now_s), missed + 1)
        if sighting and sighting.faces > 1:
            raise PoorCapture("someone else was in view")
        problem = "" if sighting and not sighting.problem else coaching.hint
        coach(Progress(hint=problem, fraction=coaching.in_order))
        gone = missed >= GONE_FRAMES and now_s - seen_s > ABSENT_S
        if session.done or gone or now_s - began_s > UNATTENDED_S:
            break
    if progress < LEAST_PROGRESS:
        raise PoorCapture("nobody turned their head to each side, up and down")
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

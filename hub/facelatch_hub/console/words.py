"""What the doors and the hub say, in words for someone who has read no manual."""

import re
from datetime import date
from typing import Literal, NamedTuple

from django.utils import dateformat

from facelatch_hub.alerts import alert_words
from facelatch_hub.common import formatting
from facelatch_hub.common.formatting import sentence
from facelatch_hub.models import Alert, Event

Tone = Literal["good", "warn", "bad", "info", "quiet"]


class Told(NamedTuple):
    tone: Tone
    headline: str
    detail: str = ""


# By how a door's reason begins. One that is not here is shown as the door put it.
_REASONS = {
    "nobody enrolled is alike": "Nobody with this face is allowed here.",
    "nobody is enrolled": "Nobody allowed through this door has a face enrolled.",
    "the shape is like someone's": "The face is a little like someone's, but not enough.",
    "two enrolled people": "The door could not tell which of two people this was.",
    "the picture is of someone": "It looked like a photo or a mask of someone enrolled.",
    "the same frame repeats": "The camera's picture was frozen, or a recording.",
    "nothing in view has": "The camera saw no real face. A photo or a screen is too flat.",
    "too far": "They stood too far from the camera.",
    "too close": "They stood too close to the camera.",
    "turned away": "They did not look at the camera.",
    "the face is partly covered": "Their face was partly covered or out of view.",
    "the picture is missing": "It was too dark or too bright to see their face.",
    "the camera's picture is": "They were enrolled with another kind of camera. Enrol them again.",
    "there is no picture": "The camera gave no picture. Tell your installer.",
    "the picture is too dark": "It was too dark to see their face.",
    "the picture is burnt out": "It was too bright to see their face.",
    "the picture has the projector's": "The camera's picture was faulty. Tell your installer.",
    "the nose and mouth are covered": "They wore a mask.",
    "not sure yet": "The face was like a member's, but the door could not be sure.",
    "access is disabled": "Their access is switched off.",
    "access is time-limited": "Their access depends on the time, and the door's clock is in doubt.",
    "outside the permitted hours on": "It was a holiday, and outside their hours.",
    "outside the permitted hours": "It was outside their hours.",
    "face entry is paused": "Face entry was paused for a moment, after several failed tries.",
    "the journal cannot": "The door could not write to its disk, and so stayed locked.",
}
_UNNAMED = {
    "unknown": "Unknown person",
    "spoof": "Suspected fake",
    "retry": "Face not seen clearly",
    "no_face": "No face",
}
_METHODS = {
    "face": "By face",
    "card": "By card",
    "card+face": "By card and face",
    "face+pin": "By face and PIN",
    "card+pin": "By card and PIN",
    "card+face+pin": "By card, face and PIN",
}

_EVENTS: dict[str, tuple[Tone, str]] = {
    "started": ("quiet", "Door started"),
    "stopped": ("quiet", "Door stopped"),
    "released": ("quiet", "Unlocked"),
    "exit": ("quiet", "Exit button pressed"),
    "doorbell": ("info", "Bell rung"),
    "duress": ("bad", "Duress PIN given"),
    "pin_locked": ("warn", "Too many wrong PINs"),
    "passback": ("warn", "Went in again without coming out"),
    "grant_unused": ("quiet", "Did not open the door"),
    "tailgating": ("warn", "Followed in"),
    "no_card": ("warn", "Someone waited, and showed no card"),
    "seen_typing": ("quiet", "Recognised while typing their PIN"),
    "code_refused": ("warn", "Enrolment code refused"),
    "scanned": ("info", "Someone scanned their own face"),
    "scan_failed": ("warn", "Someone's own scan failed"),
    "card_read": ("quiet", "New card shown"),
    "command": ("info", "Command received"),
    "command_refused": ("warn", "Command not carried out"),
    "gallery_synced": ("quiet", "People brought up to date"),
    "lockdown": ("bad", "Lockdown began"),
    "lockdown_lifted": ("info", "Lockdown lifted"),
    "hold_open_asked": ("quiet", "Asked to stay unlocked"),
    "hold_open": ("warn", "Kept unlocked"),
    "hold_open_ended": ("quiet", "No longer kept unlocked"),
    "forced_open": ("bad", "Forced open"),
    "held_open": ("bad", "Left open"),
    "tamper": ("bad", "Casing opened"),
    "reader_tamper": ("bad", "Card reader tampered with"),
    "fire": ("bad", "Unlocked by the fire alarm"),
    "paused": ("warn", "Face entry paused"),
    "camera_failed": ("bad", "Camera failed"),
    "camera_degraded": ("warn", "Camera is not working as it should"),
    "osdp_failed": ("bad", "Lost touch with the panel or reader"),
    "clock_untrusted": ("warn", "Clock in doubt"),
    "grant_too_late": ("warn", "Stayed locked, since its disk was slow"),
    "log_lost": ("bad", "Events lost"),
    "journal_gap": ("bad", "Events lost"),
}

_NAMING_A_SETTING = {
    r"its hub\.max_hold_open_s is (\S+)": r"the door allows at most \1 s",
    r"its config does not allow this: .*": "this is switched off at the door",
    r": its config has no \[lock\] section": "",
    r"is `facelatch-hub serve` running, with its broker\?": "the hub could not reach its doors",
}
_FOR_A_TERMINAL = ("invitation", "review", "copied")  # their own words name a command


def long_date(day: date) -> str:
    return dateformat.format(day, "l j F Y")


def label(name: str) -> str:
    """`door_added` is "Door added"."""
    return name.replace("_", " ").capitalize()


def plain(reason: str) -> str:
    """A door's own words, without code names or raw seconds. An account keeps its spelling."""
    for pattern, words in _NAMING_A_SETTING.items():
        reason = re.sub(pattern, words, reason)
    said, by, rest = reason.partition(", sent by ")
    sender, colon, why = rest.partition(": ")
    said = "lock again" if said in ("hold_open for 0 s", "for 0 s") else said
    said, why = (
        formatting.with_durations(each.replace("hold_open", "keep unlocked").replace("_", " "))
        for each in (said, why)
    )
    return sentence(f"{said}{by}{sender}{colon}{why}")


def of_event(event: Event) -> Told:
    if event.result == Event.Result.EVENT:
        tone, headline = _EVENTS.get(event.what, ("quiet", label(event.what)))
        return Told(tone, headline, plain(event.reason))
    if event.person_id:
        who = event.person.name if event.person else "Someone since erased"
    else:
        who = "Unknown card" if event.method == "card" else _UNNAMED.get(event.what, "Someone")
    if event.result == Event.Result.GRANTED:
        way_out = ", going out" if event.direction == "out" else ""
        return Told("good", who, _METHODS.get(event.method, "") + way_out)
    known = (why for start, why in _REASONS.items() if event.reason.startswith(start))
    return Told("bad", who, next(known, sentence(event.reason)))


def of_alert(alert: Alert) -> Told:
    kind = alert_words.kind_of(alert.kind, alert.door_id is not None)
    cause = "" if alert.kind in _FOR_A_TERMINAL else sentence(formatting.in_words(alert.detail))
    return Told(
        "info" if kind.severity == "notice" else "bad", kind.headline, f"{cause} {kind.advice}"
    )

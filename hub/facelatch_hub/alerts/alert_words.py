"""Each kind of alert: how grave it is, what happened, and what to do."""

from typing import NamedTuple

from facelatch.messages.alert import Severity
from facelatch_hub.common.formatting import in_words, sentence
from facelatch_hub.models import Alert


class Kind(NamedTuple):
    severity: Severity
    headline: str
    happened: str  # follows "Door front" or "The hub"
    advice: str


_INSTALLER = "Tell your installer."
_LOOK = "Send someone to look."
_SHUT = f"Nobody is admitted there. {_INSTALLER}"
_NETWORK = "Check its network."
_KINDS: dict[Severity, dict[str, tuple[str, str, str]]] = {
    "critical": {
        "duress": (
            "Duress PIN given",
            "was opened with a duress PIN",
            "Follow the site's plan, and do not call the door.",
        ),
        "fire": ("Fire alarm", "is released by the fire alarm", "Follow the building's fire plan."),
        "forced_open": ("Forced open", "was forced open", _LOOK),
        "tamper": ("Casing opened", "has had its casing opened", _LOOK),
        "reader_tamper": ("Card reader tampered with", "has had its reader tampered with", _LOOK),
        "journal": ("Disk full or failing", "cannot write to its disk", _SHUT),
        "copied": (
            "Two computers answer as this door",
            "has two computers with its keys",
            "Replace its computer under Settings, and join just one.",
        ),
        "standby": ("Out of service", "is out of service", _SHUT),
    },
    "warning": {
        "silent": (
            "Not answering",
            "is not answering",
            "Check its power and network cable. Until it answers, no change reaches it.",
        ),
        "stale": (
            "People are out of date",
            "has not taken the latest changes",
            f"It may admit someone who was removed. {_NETWORK}",
        ),
        "held_open": ("Left open", "has been left open", "Send someone to close it."),
        "camera": ("Camera not working", "has no working camera", "Check the camera's cable."),
        "clock": (
            "Clock in doubt",
            "cannot trust its clock",
            f"People with hours or dates may be refused. {_INSTALLER}",
        ),
        "pin_locked": (
            "Too many wrong PINs",
            "was given too many wrong PINs",
            "Ask whether they still have their card.",
        ),
        "tailgating": ("Someone may have followed in", "saw someone follow another in", _LOOK),
        "refusals": (
            "Many refusals",
            "has refused many tries",
            "Someone may need help at the door.",
        ),
        "admissions": (
            "Fewer faces are recognised",
            "recognises fewer faces than it did",
            "Clean the camera's window, check its aim and its lamp, and see the report on light.",
        ),
        "review": (
            "Waiting for review",
            "is waiting for review",
            "An administrator must say whom it keeps.",
        ),
        "log_lost": ("Events lost", "has lost some of its events", _INSTALLER),
        "journal_gap": ("Events lost", "has lost some of its events", _NETWORK),
        "disk": ("Disk nearly full", "is running out of disk space", _INSTALLER),
        "gallery": ("Cannot read its people", "cannot read its list of people", _INSTALLER),
        "sync": ("Cannot store changes", "cannot store changes", _INSTALLER),
        "settings": (
            "A setting is not in force",
            "has a setting that is not in force",
            "Change it, or tell your installer.",
        ),
        "model": ("New model not in use", "could not take the new model", _INSTALLER),
        "protocol": (
            "Door and hub do not understand each other",
            "cannot take changes from this hub",
            _INSTALLER,
        ),
        "osdp": ("Reader or panel not answering", "cannot reach its reader or panel", _INSTALLER),
        "broker": ("The hub cannot reach the doors", "cannot reach the doors", _INSTALLER),
        "backup": ("Backups have stopped", "has made no backup for two days", _INSTALLER),
        "delivery": ("Alerts are not being sent", "cannot send its alerts", _INSTALLER),
        "webhook": (
            "Events are not being passed on",
            "cannot pass events to another system",
            f"They are kept until it can. {_INSTALLER}",
        ),
        "report": (
            "A report was not mailed",
            "could not mail a report",
            "An administrator can check its schedule under Reports.",
        ),
    },
    "notice": {
        "paused": ("Face entry paused", "lets in only clear faces", "It ends by itself."),
        "invitation": (
            "Never joined",
            "never joined",
            "An administrator can make a new join file.",
        ),
        "certificate": ("Certificate ending", "has a certificate that is ending", _INSTALLER),
        "retention": (
            "Some faces will soon be erased",
            "will soon erase some unused faces",
            "They are listed under People.",
        ),
        "confirmation": (
            "Enrolments are waiting",
            "has enrolments that wait for an operator",
            "They are listed under People, Invitations.",
        ),
        "doorbell": ("Bell rung", "has someone ringing", "You can unlock it in the console."),
        "test": ("Test", "is testing its alerts", "Nothing needs doing."),
    },
}
KINDS = {
    name: Kind(severity, *words)
    for severity, kinds in _KINDS.items()
    for name, words in kinds.items()
}


def kind_of(name: str, at_door: bool = True) -> Kind:
    if name == "retention" and at_door:
        return Kind("warning", "Cannot erase old data", "could not erase old data", _INSTALLER)
    plain = name.replace("_", " ")
    other = Kind("warning", plain.capitalize(), f"reports a fault ({plain})", _INSTALLER)
    return KINDS.get(name, other)


def gravity(alert: Alert) -> tuple[int, int]:
    """A sort key: by severity, and then in the order above."""
    severity = kind_of(alert.kind, alert.door_id is not None).severity
    return list(_KINDS).index(severity), [*KINDS, alert.kind].index(alert.kind)


def subject(name: str, door: str | None, cleared: bool = False) -> str:
    where, kind = f"Door {door}" if door else "The hub", kind_of(name, bool(door))
    ended = "is no longer shown" if name == "duress" else "is over"
    return f"{where}: “{kind.headline}” {ended}" if cleared else f"{where} {kind.happened}"


def told(name: str, door: str | None, detail: str, cleared: bool = False) -> str:
    if cleared:
        return f"{subject(name, door, cleared)}."
    said = [f"{subject(name, door)}.", sentence(in_words(detail)), kind_of(name, bool(door)).advice]
    return " ".join(filter(None, said))

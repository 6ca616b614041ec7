"""Holds and lockdowns as the doors report them, with who ordered each."""

import re
from collections.abc import Collection
from datetime import datetime, timedelta

from django.utils import dateformat, timezone

from facelatch_hub.access import policy
from facelatch_hub.common import formatting
from facelatch_hub.console.words import Told
from facelatch_hub.doors.fleet import DoorView
from facelatch_hub.events.events import LOCKDOWNS
from facelatch_hub.models import Command, Door, Event

SAME_ORDER = timedelta(seconds=30)  # between a command and the door's entry for it


def is_locked_down(view: DoorView) -> bool:
    """By its last report. A fire alarm hides a lockdown from the door's mode."""
    if view.report is None or (view.door.board and view.door.board.copied):
        return False
    mode = view.report.status.mode
    return mode == "lockdown" or (mode == "fire" and view.report.policy.lockdown)


def lockdown_of_site(views: list[DoorView]) -> Told | None:
    ordered = [view for view in views if view.door.lockdown]
    waiting = [view.door.name for view in ordered if not is_locked_down(view)]
    others = [view for view in views if is_locked_down(view) and not view.door.lockdown]
    lifting = [view.door.name for view in others if view.report and view.report.policy.lockdown]
    own = [view.door.name for view in others if view.door.name not in lifting]
    confirmed = [view.door.name for view in ordered if is_locked_down(view)]
    told = [
        confirmed and len(ordered) < len(views) and f"In force at {formatting.listed(confirmed)}.",
        waiting and f"Not yet at {formatting.listed(waiting)}, where people may still get in.",
        lifting and f"Lifting it is not yet confirmed at {formatting.listed(lifting)}.",
        own and f"At {formatting.listed(own)} it was set at the door, and must be lifted there.",
    ]
    detail = " ".join(str(each) for each in told if each)
    if ordered:
        return Told(
            "bad", f"Lockdown: {len(ordered) - len(waiting)} of {len(ordered)} confirmed", detail
        )
    return Told("bad", "Lockdown", detail) if others else None


def hold_at(view: DoorView) -> Told | None:
    if view.report is None or (status := view.report.status).mode != "hold_open":
        return None
    now = timezone.now()
    scheduled = now if status.hours_suspended else _end_of_hours(view.door, now)
    asked = None if status.timed_hold is False else _latest_hold(view.door)
    if scheduled is None:
        headline, who = "Kept unlocked for the next day or more", "By its hours."
    elif asked and asked[0] > scheduled:
        headline, who = f"Kept unlocked until {_clock(asked[0])}", asked[1]
    elif scheduled > now:
        headline, who = f"Kept unlocked until {_clock(scheduled)}", "By its hours."
    else:
        headline, who = "Kept unlocked", ""
    return Told("warn", headline, f"{who} Anyone can come in, unchecked.".strip())


def suspension_at(view: DoorView) -> Told | None:
    if not (view.report and view.report.status.hours_suspended):
        return None
    end = _end_of_hours(view.door, timezone.now())
    until = f" They would have run until {_clock(end)}." if end else ""
    return Told("info", "Its unlocked hours are suspended", f"Someone locked it again.{until}")


def unlocked_by_lifting(names: Collection[str] | None) -> list[str]:
    """Of these doors, or of all, those in lockdown that are within their unlocked hours."""
    return [
        door.name
        for door, entrance in policy.entrances().items()
        if door.lockdown and (names is None or door.name in names)
        if entrance.is_unlocked(timezone.now())
        if not (door.board and (report := door.board.latest) and report.status.hours_suspended)
    ]


def _end_of_hours(door: Door, now: datetime) -> datetime | None:
    """`now` outside them, and None if they run for another day or more."""
    rules = policy.rules_of(door)
    moments = (now + timedelta(minutes=n) for n in range(24 * 60))
    return next((each for each in moments if not rules.scheduled_open(each)), None)


def _clock(time: datetime) -> str:
    far = time - timezone.now() > timedelta(1)
    return dateformat.format(timezone.localtime(time), "j M H:i" if far else "H:i")


def _latest_hold(door: Door) -> tuple[datetime, str] | None:
    """Its end, and who set it."""
    holds = door.commands.filter(action="hold_open", state=Command.State.DONE)
    sent = holds.order_by("-created").first()
    timed = Event.objects.filter(door=door, what="hold_open_asked", reason__startswith="for ")
    entry = timed.order_by("-time").first()
    if entry and not (sent and entry.received < sent.created + SAME_ORDER):
        length = re.search(r"for ([\d.]+) s", entry.reason)
        return (
            (entry.time + timedelta(seconds=float(length[1])), "Set at the door.")
            if length
            else None
        )
    return (
        (sent.created + timedelta(seconds=sent.seconds), f"Set by {sent.sender}.") if sent else None
    )


def who_ordered(event: Event) -> str:
    """Of a lockdown or a lift, from `events.page`."""
    if event.what not in LOCKDOWNS:
        return ""
    if actor := getattr(event, "ordered_by", None):
        return f"Ordered by {actor}."
    return "No order from the hub goes with it, so it was probably set at the door."

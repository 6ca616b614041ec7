"""The wiring and settings that a door's next board gets from the one before.

A stolen board could report the bell as its exit button, or a looser mode. So what passes on is its
first report, which is the installer's work, with whatever has since become stricter. Any other
change passes on only once an administrator has seen it.
"""

import json
from datetime import timedelta
from typing import Any

from django.utils import timezone

from facelatch.door.strictness import no_looser
from facelatch.fleet.board_setup import is_wiring
from facelatch.fleet.limits import DEFAULTS
from facelatch.messages.sync import Heartbeat
from facelatch.messages.upkeep import MAX_SETUP_CHARS
from facelatch_hub.common import formatting
from facelatch_hub.common.authorisation import SYSTEM, Actor, Changes, differences
from facelatch_hub.common.validation import storable
from facelatch_hub.errors import HubError
from facelatch_hub.models import Board, Door

ONE_RUN_OF_CHANGES = timedelta(days=1)
_USUAL = json.loads(json.dumps(DEFAULTS))  # with lists, as they are stored


def note_report(board: Board, report: Heartbeat) -> None:
    """Within `changing`."""
    setup, own = storable(report.setup, MAX_SETUP_CHARS) or board.setup, _own(report)
    if board.trusted_settings is None:
        board.setup, board.trusted_setup, board.trusted_settings = setup, setup, own
        board.save(update_fields=["setup", "trusted_setup", "trusted_settings"])
    if own != board.trusted_settings and (stricter := _stricter(own, board.trusted_settings)):
        board.trusted_settings |= stricter
        board.save(update_fields=["trusted_settings"])
    if setup != board.setup:
        now, last = timezone.now(), board.setup_changed
        if not last or abs(now - last) > ONE_RUN_OF_CHANGES:
            SYSTEM.record("door_setup_changed", door=board.door)
        board.setup, board.setup_changed = setup, now
        board.save(update_fields=["setup", "setup_changed"])


def setup_for(door: Door) -> str:
    """Nothing if its wiring has changed, since the earlier wiring may no longer be the door's."""
    board = _last_board(door)
    if board is None or any(is_wiring(key) for key in _unseen(board)):
        return ""
    sections: dict[str, dict[str, Any]] = {}
    for key, value in _trusted(board).items():
        section, _, name = key.partition(".")
        sections.setdefault(section, {})[name] = value
    return json.dumps(sections) if sections else ""


def unseen_changes(door: Door) -> list[str]:
    board = _last_board(door)
    changes = _unseen(board) if board else {}
    told = (
        f"{key}: {formatting.value(old)} → {formatting.value(new)}"
        for key, (old, new) in changes.items()
    )
    return ["".join(filter(str.isprintable, each)) for each in told]


def why_withheld(door: Door) -> str | None:
    if not (changes := unseen_changes(door)):
        return None
    wiring = "" if setup_for(door) else " Give the installer --wiring."
    return (
        f"The last board changed its wiring or rules after it joined ({'; '.join(changes)}). A "
        f"stolen board could do that, so these changes are not passed on.{wiring} If they are "
        "your installer's, make the file again with --as-reported, or tick that in the console."
    )


def accept(actor: Actor, door: Door) -> None:
    """Within `changing`. Only a revoked board's word stays as the administrator saw it."""
    if not ((board := _last_board(door)) and (unseen := unseen_changes(door))):
        return
    if not (board.retired and (report := board.latest)):
        raise HubError("make the file once without --as-reported, to see what the board reported")
    before, own = board.trusted_settings or {}, _own(report)
    changed = {key for key in {*before, *own} if before.get(key) != own.get(key)}
    kept = {key: value for key, value in door.inherited.items() if key not in changed}
    door.inherited = kept | {key: own[key] for key in changed if key in own}
    door.save(update_fields=["inherited"])
    board.trusted_setup, board.trusted_settings = board.setup, own
    board.save(update_fields=["trusted_setup", "trusted_settings"])
    actor.record("door_setup_accepted", "; ".join(unseen), door=door)


def _last_board(door: Door) -> Board | None:
    return door.boards.exclude(report="").order_by("joined").last()


def _own(report: Heartbeat) -> dict[str, Any]:
    return report.own.model_dump(mode="json", exclude_none=True)


def _stricter(own: dict[str, Any], trusted: dict[str, Any]) -> dict[str, Any]:
    new, old = _USUAL | own, _USUAL | trusted
    return {
        key: new[key] for key in new if new[key] != old[key] and no_looser(key, new[key], old[key])
    }


def _keys(setup: str) -> dict[str, Any]:
    try:
        sections = json.loads(setup or "{}")
        return {
            f"{name}.{key}": each for name, keys in sections.items() for key, each in keys.items()
        }
    except (ValueError, AttributeError, RecursionError):
        return {}


def _trusted(board: Board) -> dict[str, Any]:
    """The keys of its config."""
    keys, settings = _keys(board.trusted_setup), _USUAL | (board.trusted_settings or {})
    for key in {*keys, *_keys(board.setup)}:
        if (name := key.partition(".")[2]) in settings and settings[name] is not None:
            keys[key] = settings[name]
    return keys


def _unseen(board: Board) -> Changes:
    """A setting is in both its setup and its report, and is told once."""
    own = _own(report) if (report := board.latest) else {}
    wiring = differences(_keys(board.trusted_setup), _keys(board.setup))
    old, new = _USUAL | (board.trusted_settings or {}), _USUAL | own
    return {
        key: pair for key, pair in wiring.items() if key.partition(".")[2] not in _USUAL
    } | differences(old, new)

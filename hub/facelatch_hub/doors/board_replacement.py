"""The wiring and settings that a door's next board gets from the one before."""

from datetime import timedelta

from django.utils import timezone

from facelatch.messages.upkeep import MAX_SETUP_CHARS
from facelatch_hub.common.authorisation import SYSTEM
from facelatch_hub.common.validation import storable
from facelatch_hub.models import Board, Door

COMMISSIONING = timedelta(days=1)
# A stolen board could report the bell as its exit button. By then it should have been revoked.
BELIEVED_AFTER = timedelta(days=7)


def note_setup(board: Board, reported: str) -> None:
    """Within `changing`."""
    now, setup = timezone.now(), storable(reported, MAX_SETUP_CHARS)
    if setup in ("", board.setup):
        return
    if board.setup and board.joined and abs(now - board.joined) > COMMISSIONING:
        if not board.setup_changed or abs(now - board.setup_changed) > COMMISSIONING:
            SYSTEM.record("door_setup_changed", door=board.door)  # once for a run of changes
        board.setup_changed = now
    board.setup = setup
    board.save(update_fields=["setup", "setup_changed"])


def setup_for(door: Door) -> str:
    board = _last_board(door)
    return board.setup if board and not _in_doubt(board) else ""


def why_withheld(door: Door) -> str | None:
    if not ((board := _last_board(door)) and board.setup_changed and _in_doubt(board)):
        return None
    return (
        f"The last board reported new wiring or settings on "
        f"{timezone.localdate(board.setup_changed)}, too recently to be trusted, so they are not "
        "restored. Give the installer --wiring, and check the door's rules."
    )


def _last_board(door: Door) -> Board | None:
    return door.boards.exclude(setup="").order_by("joined").last()


def _in_doubt(board: Board) -> bool:
    changed, heard = board.setup_changed, board.last_seen
    return bool(changed and heard and heard - changed < BELIEVED_AFTER)

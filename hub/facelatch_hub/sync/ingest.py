"""Storing log entries, each once."""

from collections.abc import Iterable
from datetime import datetime, timezone
from uuid import UUID

from django.db.models import Q
from pydantic import ValidationError

from facelatch.fleet.seal import Forgery
from facelatch.messages.log import ENTRY, Decision, Entry
from facelatch_hub.alerts import alerts
from facelatch_hub.common import times
from facelatch_hub.common.authorisation import SYSTEM, changing, in_steps
from facelatch_hub.common.validation import as_uuid, storable
from facelatch_hub.doors import doorbell
from facelatch_hub.events import passage
from facelatch_hub.events.events import append
from facelatch_hub.models import Board, Event, Journal, Person, Role
from facelatch_hub.sync.connection import Connection, Heard
from facelatch_hub.sync.refusals import refuse

LOOK_S = 0.1
MAX_ENTRY_BYTES = 10_000
PEOPLE_AT_ONCE = 100  # under the site's lock
# They may be over before the door's next report, or have happened while it was cut off.
ALARMING = {
    "forced_open": "the door was opened while locked",
    "held_open": "the door has been open for too long",
    "tamper": "the enclosure is open",
    "duress": "someone gave their duress PIN, and the event log says who",
    "pin_locked": "too many wrong PINs were tried for one person",
    "tailgating": "more people were seen at the open door than were admitted",
}


class LogIngester:
    def __init__(self) -> None:
        self.connection = Connection(["log"])

    def turn(self) -> None:
        """What is lost between the broker and the commit is a gap, and is asked for again."""
        heard = self.connection.gather(LOOK_S)
        boards = boards_of(heard)
        seals = {door: board.seal for door, board in boards.items()}
        entries = []
        for door, _, payload in heard:
            if door in boards and seals[door] is None:
                continue  # its hello is on its way; the gap is asked for once it has joined
            try:
                if (seal := seals.get(door)) is None or len(payload) > MAX_ENTRY_BYTES:
                    raise Forgery("it is too large, or there is no such door")
                entries.append((boards[door], ENTRY.validate_json(seal.verified_entry(payload))))
            except Forgery as error:
                refuse(door, error)
            except ValidationError:
                refuse(door, "it is no log entry")
        store(entries)


def boards_of(heard: list[Heard]) -> dict[str, Board]:
    """By the name of their door."""
    names = {storable(each.door, 65) for each in heard}
    serving = Board.objects.filter(door__name__in=names, retired=None).select_related("door")
    return {board.door.name: board for board in serving.defer("report")} if names else {}


def store(entries: Iterable[tuple[Board, Entry]]) -> None:
    sound = [(board, entry) for board, entry in entries if _is_sound(board, entry)]
    if not sound:
        return
    journals = _journals({(board.door_id, entry.journal_id) for board, entry in sound})
    events = [
        (board, _event(entry, board.door_id, journals[board.door_id, entry.journal_id]))
        for board, entry in sound
    ]
    # These come first: done twice they are harmless, and left undone they would stay so.
    _note_admissions([event for _, event in events])
    for board, event in {(e.journal_id, e.seq, e.entry_id): (b, e) for b, e in events}.values():
        since_joining = board.joined and event.time >= board.joined
        # A call for help counts even from a door whose clock is behind.
        if event.what in ALARMING and (since_joining or event.what == "duress"):
            _raise_alarm(event)
    for ring in {e.door_id: e for _, e in events if e.what == "doorbell"}.values():
        if not _is_stored(ring) and doorbell.is_news(ring):
            alerts.mail_ring(ring)
    rows = sorted((event for _, event in events), key=lambda e: (e.journal_id, e.seq, e.entry_id))
    if not passage.movers(rows):
        append(rows)
        return
    for some in in_steps(rows, PEOPLE_AT_ONCE):
        with changing(SYSTEM, Role.ADMINISTRATOR):
            append(some)
            passage.locate(passage.movers(some))


def _is_sound(board: Board, entry: Entry) -> bool:
    ids = entry.journal_id.isalnum() and len(entry.journal_id) == 32 and as_uuid(entry.id)
    ranges = 0 < entry.seq < 2**62 and 1900 < entry.time.year < 9999
    if not (ids and ranges and entry.door == board.door.name):
        refuse(board.door.name, "its stamp is out of range, or another door's")
        return False
    return True


def _journals(keys: set[tuple[int, str]]) -> dict[tuple[int, str], int]:
    def known() -> dict[tuple[int, str], int]:
        rows = Journal.objects.filter(door__in={door_id for door_id, _ in keys})
        return {(each.door_id, each.journal_id): each.pk for each in rows}

    found = known()
    if new := sorted(keys - found.keys()):
        with changing(SYSTEM, Role.ADMINISTRATOR):
            journals = [Journal(door_id=door_id, journal_id=name) for door_id, name in new]
            Journal.objects.bulk_create(journals, ignore_conflicts=True)
        return known()
    return found


def _event(entry: Entry, door_id: int, journal_id: int) -> Event:
    event = Event(
        journal_id=journal_id,
        seq=entry.seq,
        entry_id=str(UUID(entry.id)),
        door_id=door_id,
        time=entry.time,
        person_id=as_uuid(entry.person_id),
    )
    if isinstance(entry, Decision):
        event.result = Event.Result.GRANTED if entry.granted else Event.Result.REFUSED
        event.what, event.reason = entry.outcome, storable(entry.reason)
        event.method, event.score, event.ms = entry.method, entry.score, entry.ms
        event.direction = entry.direction
        event.brightness = entry.conditions.brightness if entry.conditions else None
    else:
        event.result = Event.Result.EVENT
        event.what, event.reason = storable(entry.event, 40), storable(entry.detail or "")
    return event


def _note_admissions(events: list[Event]) -> None:
    now, latest = datetime.now(timezone.utc), dict[UUID, datetime]()
    for event in sorted(events, key=lambda each: each.time):
        if event.result == Event.Result.GRANTED and event.person_id:
            latest[event.person_id] = min(event.time, now)
    for some in in_steps(latest.items(), 3 * PEOPLE_AT_ONCE):
        with changing(SYSTEM, Role.ADMINISTRATOR):
            for person_id, time in some:
                earlier = Q(last_admitted=None) | Q(last_admitted__lt=time)
                Person.objects.filter(earlier, pk=person_id).update(last_admitted=time)


def _is_stored(event: Event) -> bool:
    same = Event.objects.filter(journal=event.journal_id, seq=event.seq, entry_id=event.entry_id)
    return same.exists()


def _raise_alarm(event: Event) -> None:
    with changing(SYSTEM, Role.ADMINISTRATOR):
        if not _is_stored(event):
            when = f"at {times.local(event.time)}, " * (event.what == "duress")
            alerts.raise_once(event.door_id, event.what, when + ALARMING[event.what])

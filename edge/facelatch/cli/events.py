"""`facelatch events`."""

import csv
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.door_rules import rules_in_force
from facelatch.cli.options import HomeOption, JsonOption, open_gallery, print_table, say
from facelatch.errors import FacelatchError
from facelatch.spreadsheet import inert
from facelatch.time_text import seconds_in

if TYPE_CHECKING:
    from facelatch.messages.log import Entry

SHOWN = 50
COLUMNS = [
    *("time", "seq", "door", "kind", "event", "granted", "outcome", "method", "person"),
    *("person_id", "reason", "detail", "score", "path", "faces", "ms"),
    *("direction", "distance_mm", "turn_deg", "brightness", "noise_mm", "frames"),
]
When = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="2027-03-01, '2027-03-01 14:00', or an age such as 12h, 7d."),
]


def events(
    text: Annotated[
        str | None,
        typer.Argument(metavar="[TEXT]", help="Only entries that mention this, such as `forced`."),
    ] = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's.")] = None,
    refused: Annotated[bool, typer.Option("--refused", help="Only refusals.")] = False,
    since: When = None,
    until: When = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help=f"The newest so many; a table has {SHOWN}.")
    ] = None,
    summary: Annotated[bool, typer.Option("--summary", help="Rates, not entries.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for spreadsheets.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Search the journal of decisions and door events."""
    from zoneinfo import ZoneInfo

    from facelatch.gallery.person import clean_name
    from facelatch.link.journal import Journal

    if summary + as_csv + as_json > 1:
        raise FacelatchError("choose one of --summary, --csv and --json")
    with (
        open_gallery(home) as client,
        closing(Journal.read(client.home, client.config.door.id)) as journal,
    ):
        rules = rules_in_force(client.config, client.gallery)
        zone = ZoneInfo(rules.timezone) if rules.timezone else None
        names = {each.id: each.name for each in client.gallery.people()}
        found: Iterable[Entry] = journal.between(
            _moment(since, zone), _moment(until, zone, end=True)
        )
        if person:
            wanted = clean_name(person)
            found = (e for e in found if wanted in (e.person_id, *_names(e, names)))
        if refused:
            found = (e for e in found if e.kind == "decision" and not e.granted)
        if text:
            found = (e for e in found if text.casefold() in " ".join(as_row(e, names)).casefold())
        if limit or not (summary or as_csv or as_json):
            found = deque(found, maxlen=limit or SHOWN)

        if summary:
            print_rates((e.granted, e.outcome, e.reason) for e in found if e.kind == "decision")
        elif as_csv:
            _print_csv(found, names, rules.local)
        elif as_json:
            for entry in found:
                print(entry.model_dump_json())
        elif found:
            rows = [[f"{rules.local(e.time):%Y-%m-%d %H:%M:%S}", *as_row(e, names)] for e in found]
            print_table(["Time", "What", "Who", "Why"], rows)
        else:
            say("No entries.")


def _moment(text: str | None, zone: tzinfo | None, *, end: bool = False) -> datetime | None:
    """Times are the door's own. A bare date at the end of a range takes in that whole day."""
    if text is None:
        return None
    if (age_s := seconds_in(text)) is not None:
        return datetime.now(timezone.utc) - timedelta(seconds=age_s)
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
        if end and len(text) <= len(str(date.min)):
            moment += timedelta(days=1)
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise FacelatchError(
            f"{text} is not a time such as 2027-03-01, '2027-03-01 14:00' or 7d"
        ) from None


def _names(entry: "Entry", names: dict[str, str]) -> list[str]:
    """The person's name at the time, and their name now."""
    then = entry.person if entry.kind == "decision" else None
    return [name for name in (then, names.get(entry.person_id or "")) if name]


def as_row(entry: "Entry", names: dict[str, str]) -> list[str]:
    who = next(iter(_names(entry, names)), entry.person_id or "")
    if entry.kind == "event":
        return [entry.event, who, entry.detail or ""]
    what = "granted" if entry.granted else "refused" if entry.person else entry.outcome
    method = "" if entry.method == "face" else f" ({entry.method})"
    method += ", going out" * (entry.direction == "out")
    crowd = f"; {entry.faces} faces in view" if entry.faces > 1 else ""
    seen = f" ({entry.conditions})" if entry.conditions and entry.outcome != "match" else ""
    return [what + method, who, entry.reason + crowd + seen]


def _print_csv(
    entries: Iterable["Entry"], names: dict[str, str], local: Callable[[datetime], datetime]
) -> None:
    sheet = csv.DictWriter(sys.stdout, COLUMNS, extrasaction="ignore")
    sheet.writeheader()
    for entry in entries:
        cells = entry.model_dump() | {
            "time": local(entry.time).isoformat(timespec="seconds"),
            "person": next(iter(_names(entry, names)), None),
        }
        if entry.kind == "decision" and entry.conditions:
            cells |= entry.conditions.model_dump()
        sheet.writerow({column: inert(value) for column, value in cells.items()})


def print_rates(decisions: Iterable[tuple[bool, str, str]]) -> None:
    """Each is whether it was granted, its outcome and its reason."""
    kinds: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for granted, outcome, reason in decisions:
        kinds["granted" if granted else outcome] += 1
        reasons[reason] += not granted
    total = kinds.total()
    if not total:
        say("No decisions.")
        return
    counts = {
        "Decisions": total,
        "Granted": kinds["granted"],
        "Asked to retry": kinds["retry"],
        "No face": kinds["no_face"],
        "Refused": kinds["unknown"] + kinds["spoof"] + kinds["match"],
        "  unknown": kinds["unknown"],
        "  spoof": kinds["spoof"],
        "  known, but against a rule": kinds["match"],
    }
    rows = [[label, f"{count:>6}", f"{count / total:>6.1%}"] for label, count in counts.items()]
    print_table(["", "", ""], rows)
    if commonest := (+reasons).most_common(5):
        say("")
        print_table(["Times", "Commonest reasons"], [[str(n), why] for why, n in commonest])

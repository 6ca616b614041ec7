"""Times as people give them, in the site's zone."""

import re
from datetime import date, datetime, time, timedelta

from django.utils import timezone
from django.utils.dateparse import parse_date, parse_datetime

from facelatch.time_text import seconds_in
from facelatch_hub.errors import Invalid

FORMS = "2027-03-01, '2027-03-01 14:00', today, yesterday, or an age such as 12h or 7d"

_DAYS_AGO = {"today": 0, "yesterday": 1}


def midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))


def duration(text: str) -> timedelta | None:
    seconds = seconds_in(text)
    return None if seconds is None else timedelta(seconds=seconds)


def moment(text: str | None, field: str, *, end: bool = False) -> datetime | None:
    """A bare date at the end of a range takes in that whole day."""
    if not text or not (text := text.strip()):
        return None
    try:
        if (age := duration(text)) is not None:
            found: datetime | None = timezone.now() - age
        elif text.lower() in _DAYS_AGO:
            found = midnight(timezone.localdate() + timedelta(end - _DAYS_AGO[text.lower()]))
        elif day := parse_date(text):
            found = midnight(day + timedelta(end))
        elif re.fullmatch(r"\d{9,10}(\.\d+)?", text, re.ASCII):  # a Unix time
            found = datetime.fromtimestamp(float(text), timezone.get_current_timezone())
        else:
            found = parse_datetime(text)
    except (ValueError, OverflowError):
        found = None
    if found is None or not 1900 < found.year < 9999:
        shown = "".join(filter(str.isprintable, text[:40]))
        raise Invalid(f"{field}: '{shown}' is not a time such as {FORMS}", field)
    return found if timezone.is_aware(found) else timezone.make_aware(found)


def period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    first, last = moment(since, "since"), moment(until, "until", end=True)
    if first and last and last < first:
        raise Invalid("until: it is before the start", "until")
    return first, last


def local(when: datetime | None) -> str:
    return f"{timezone.localtime(when):%F %T}" if when else ""

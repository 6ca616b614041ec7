"""Words in cells. Many keep someone out; only a few plain ones let them in."""

import re
from collections.abc import Collection

from facelatch_hub.stafflist import dates
from facelatch_hub.stafflist.records import key


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_YES = _words("yes y true 1 ja oui si wahr vrai ✓ ✔")
_NO = _words("no n false 0 nein non nee falsch faux")
_IN = _words("active enabled on current employed switchedon aktiv actif activo actief attivo")
_OUT = _words(
    "inactive disabled off switchedoff notactive terminated termed left leaver leavers resigned "
    "retired dismissed fired separated former exemployee formeremployee deceased suspended barred "
    "banned blocked revoked expired deleted archived deactivated inaktiv ausgeschieden ausgetreten "
    "gekundigt gesperrt inactif sorti inactivo baja inactief uitdienst cessato inativo desligado"
)
_OUT_IN_PROSE = re.compile(r"\b(no longer|no access|do not|not allowed|last day|leaving|until)\b")
_NOTHING = _words("na none null nil nan nat never noexpiry permanent indefinite - -- – —")
_CONTACT = re.compile(r"\S+@\S+\.\w+|https?://\S+|[+(0][\d ()./-]{7,}|\d{3}[ .-]\d{3}[ .-]\d{4}")
_SERIAL = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

FREE_TEXT_ROWS = 20  # with fewer, words that never repeat could still be a status


def is_nothing(text: str) -> bool:
    """`#N/A` is a formula's failure, and says nothing of the kind."""
    return not text or (key(text) in _NOTHING and not text.startswith("#"))


def yes_or_no(text: str) -> bool | None:
    plain = key(re.sub(r"^([01])[.,]0+$", r"\1", text)) if text != "-1" else "true"
    return True if plain in _YES else False if plain in _NO else None


def lets_in(text: str, meaning: str) -> bool | None:
    """None if the word is not known. Under `Status`, a yes or a 1 could mean either."""
    if key(text) in _OUT:
        return False
    if key(text) in _IN:  # under `Barred`, `on` and `active` would say that the bar is
        return None if meaning == "barred" else True
    answer = yes_or_no(text)
    return None if answer is None or meaning == "status" else answer == (meaning == "enabled")


def speak_of_leaving(cells: Collection[str]) -> bool:
    return any(
        _OUT_IN_PROSE.search(cell.casefold())
        or key(cell) in _OUT
        or any(key(word) in _OUT for word in re.findall(r"\w{4,}", cell))
        for cell in set(cells)
    )


def why_it_could_limit(cells: Collection[str], notes: bool = False) -> str | None:
    """For a column whose heading says nothing. It goes by the cells' form, not their language."""
    distinct = {cell for cell in cells if not is_nothing(cell)}
    filled = sum(cell in distinct for cell in cells)
    if any(map(dates.resembles, distinct)):
        return "dates"
    if all(_CONTACT.fullmatch(cell) or _SERIAL.fullmatch(cell) for cell in distinct):
        return None
    if all(yes_or_no(cell) is not None for cell in distinct):
        return "yes or no"
    if speak_of_leaving(distinct):
        return "words about leaving"
    if notes and len(distinct) == filled and all(cell.count(" ") > 1 for cell in distinct):
        return None
    if len(distinct) >= max(FREE_TEXT_ROWS, 0.8 * len(cells)):
        return None
    return "a few values"

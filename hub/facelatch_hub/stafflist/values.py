"""Words in cells. Many keep someone out; only a few plain ones let them in."""

import re
from collections.abc import Collection
from functools import lru_cache

from facelatch_hub.stafflist import dates
from facelatch_hub.stafflist.records import key


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_YES = words("yes y true 1 ja oui si wahr vrai ✓ ✔")
_NO = words("no n false 0 nein non nee falsch faux")
IN = words("active enabled on current employed switchedon aktiv actif activo actief attivo")
OUT = words(
    "inactive disabled off switchedoff notactive terminated termed left leaver leavers resigned "
    "retired dismissed fired separated former exemployee formeremployee deceased suspended barred "
    "lapsed cancelled canceled "
    "banned blocked revoked expired deleted archived deactivated inaktiv ausgeschieden ausgetreten "
    "gekundigt gesperrt inactif sorti inactivo baja inactief uitdienst cessato inativo desligado"
)
_NOTHING = words("na none null nil nan nat never noexpiry permanent indefinite - -- – —")
_NO_DAY = re.compile(r"0{1,4}([-/.])00?\1(0{1,4})([ T]0[0:.]*Z?)?")  # as MySQL and SAP write it
_CONTACT = re.compile(
    r"[^\s@]{1,64}@[^\s@]{1,255}\.\w{1,63}|https?://\S+|[+(0][\d ()./-]{7,}"
    r"|\d{3}[ .-]\d{3}[ .-]\d{4}"
)
_SERIAL = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

FREE_TEXT_ROWS = 20  # with fewer, words that never repeat could still be a status


@lru_cache(4096)
def is_nothing(text: str) -> bool:
    """`#N/A` is a formula's failure, and says nothing of the kind."""
    if not text or _NO_DAY.fullmatch(text):
        return True
    return key(text) in _NOTHING and not text.startswith("#")


def yes_or_no(text: str) -> bool | None:
    plain = key(re.sub(r"^([01])[.,]0+$", r"\1", text)) if text != "-1" else "true"
    return True if plain in _YES else False if plain in _NO else None


def lets_in(text: str, meaning: str) -> bool | None:
    """None if the word is not known. Under `Status`, a yes or a 1 could mean either."""
    if key(text) in OUT:
        return False
    if key(text) in IN:  # under `Barred`, `on` and `active` would say that the bar is
        return None if meaning == "barred" else True
    answer = yes_or_no(text)
    return None if answer is None or meaning == "status" else answer == (meaning == "enabled")


def why_it_could_limit(cells: Collection[str], notes: bool = False) -> str | None:
    """For a column whose heading says nothing. It goes by the cells' form, not their language."""
    distinct = {cell for cell in cells if not is_nothing(cell)}
    filled = sum(cell in distinct for cell in cells)
    if any(dates.resembles(cell) for cell in distinct if not dates.is_number(cell)):
        return "dates"
    if dates.could_be_days([cell for cell in distinct if dates.is_number(cell)]):
        return "numbers that could be days"
    if all(_CONTACT.fullmatch(cell) or _SERIAL.fullmatch(cell) for cell in distinct):
        return None
    if all(yes_or_no(cell) is not None for cell in distinct):
        return "yes or no"
    if notes and len(distinct) == filled and all(cell.count(" ") > 1 for cell in distinct):
        return None
    if len(distinct) >= max(FREE_TEXT_ROWS, 0.8 * len(cells)):
        return None
    return "a few values"

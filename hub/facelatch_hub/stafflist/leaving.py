"""Words that speak of leaving. A wrong guess costs a question, and a missing word a leaver."""

import re
import unicodedata
from functools import lru_cache

from facelatch_hub.stafflist import values

_PHRASES = re.compile(
    r"\b(no longer|no access|no show|last day|not (active|allowed|employed|in use)"
    r"|do(n t| not) (admit|allow|enter|grant|issue|let|rehire|renew|use)"
    r"|(ex|past|previous|old) (staff|employee|member|worker|colleague|contractor|student)s?"
    r"|(contract|employment|membership) ended|laid off|let go|moved on|passed away|has quit"
    r"|never (started|joined)|switched off|(on|garden|gardening) leave"
    r"|to (be )?(delete|remove|disable)|uit dienst|niet meer|nicht mehr|letzter arbeitstag"
    r"|fin de contra(t|to)|(anciens?|ex) (salarie|employe|empleado|dipendent|funcionario)\w*"
    r"|ya no|non piu|nie pracuje|isten (ayrildi|cikti))\b"
    r"|[离離]职|離職|退職|退会|解雇|已停用|退休"  # Chinese and Japanese have no spaces
)
_WORDS = (values.OUT - {"off"}) | values.words(
    "leaving until termination terminations resignation resignations dismissal retirees departed "
    "termd departures redundant removed sacked withdrawn offboarded offboarding "
    "austritt austritte ehemalig ehemalige ehemaliger deaktiviert entlassen kundigung verstorben "
    "inactifs sortis sortie demission demissionnaire licenciement retraite resilie desactive "
    "suspendu bajas despedido despedida cesado cesada jubilado jubilada inactiva suspendido "
    "cessata cessati dimesso dimessa licenziato licenziata inattivo sospeso desligada desligados "
    "demitido demitida inativa ontslagen vertrokken geblokkeerd slutat avslutad uppsagd sluttet "
    "fratradt opsagt oppsagt eronnut irtisanottu zwolniony zwolniona nieaktywny ukoncen ukonceno "
    "neaktivni kilepett уволен уволена уволенные звільнении звільнена"
)
# Too common to count within a text, but plain in `Example Person (old)`.
_ASIDES = values.words(
    "ex old off out gone quit term exit exited ended closed locked obsolete void zz zzz"
)
APART = re.compile(r"[()\[\]{}<>*:|!#~†]+|\s/\s|\s[-–—]+|[-–—]+\s")
_SORTED_LAST = re.compile(r"\b(zz+|xx+)")
_JOINERS = re.compile(r"[-'’]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LETTERS = re.compile(r"[^\W\d_]+")


@lru_cache(4096)
def word_in(text: str) -> str | None:
    """The first word or phrase about leaving."""
    if not (plain := plain_words(text)):
        return None
    if phrase := _PHRASES.search(plain):
        return phrase[0]
    if _JOINERS.search(text):  # `de-activated`
        plain += " " + plain_words(_JOINERS.sub("", text))
    for word in _SORTED_LAST.sub("", plain).split():
        if word in _WORDS:
            return word
    if len(parts := APART.split(text[:200])) > 1:
        return next((aside for aside in map(plain_words, parts) if aside in _ASIDES), None)
    return None


def unmarked(text: str) -> str:
    """A name or number as it was before it was marked, which is how the hub knows the person."""
    if not word_in(text):
        return text
    parts = APART.split(text)
    sound = (part for part in parts if not (word_in(part) or plain_words(part) in _ASIDES))
    kept = [part for part in sound if re.search(r"\w", part)]
    if not kept:
        plain = _PHRASES.sub(" ", " ".join(parts).casefold()).split()
        pieces = re.split(r"[\s_]+|-(?=[^\W\d])", " ".join(parts))
        kept = [each for each in pieces if not word_in(each) and each.casefold() in " ".join(plain)]
    return " ".join(" ".join(kept).split()).strip(",;-–— ")


def plain_words(text: str) -> str:
    """Its words in lower case and without accents. `zzLeft_2024` has `zz` and `left`."""
    text = _HUMP.sub(" ", text).casefold()
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return " ".join(_LETTERS.findall(text))

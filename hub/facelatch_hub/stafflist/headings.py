"""The usual headings. One that is missing here costs a question, never a leaver left in."""

import re
from typing import Literal, cast, get_args

from facelatch_hub.stafflist.records import key

Meaning = Literal[
    "employee_number",
    "name",
    "first_name",
    "last_name",
    "email",
    "note",  # only on the user's word: an HR system's notes are seldom meant for the desk
    "groups",
    "card",
    "facility",
    "valid_from",
    "valid_until",
    "frozen_from",
    "frozen_until",
    "hours",
    "status",  # words such as Active and Terminated
    "enabled",  # yes lets them in
    "barred",  # yes keeps them out
    "card_only",
    "longer_release",
    "retention_days",
    "ignore",
]
MEANINGS: tuple[Meaning, ...] = get_args(Meaning)
NAMING = {"name", "first_name", "last_name"}
SWITCHING = ("status", "enabled", "barred")
REPEATABLE = {
    "email",
    "groups",
    "card",
    "facility",
    "valid_from",
    "valid_until",
    "ignore",
    *SWITCHING,
}

_NUMBER = "(number|num|no|nr|id|code|ref)"
_DATE = "(date|day|on|at|dt)"
_JOB = "(membership|employment|employee|contract|work|working|access|account|card|badge|token|user)"
_CARD = "(card|badge|token|fob|keyfob|tag|credential|rfid|keycard|accesscard|proxcard)s?"
_GONE = "(terminated|left|dismissed|resigned|retired|separated|departed|deactivated|expired)"
_FREEZE = "(membership)?(frozen|freeze|paused?|(on)?hold)"
_REHIRE = rf"(last|latest)?re(hired?|joined|joining){_DATE}|dateofrehire|wiedereintritt(sdatum)?"
_PATTERNS: dict[Meaning, str] = {
    "employee_number": rf"(employee|emp|staff|personnel|payroll|worker|member(ship)?){_NUMBER}"
    r"|employee|number|(personal|mitarbeiter|mitglieds)(nummer|nr)|matricule|personeelsnummer",
    "name": r"(full|display|employee|staff|member|cardholder|persons?|worker|legal)?name"
    r"|cardholder|person|nom|nomcomplet|naam|nombre|nome",
    "first_name": r"(legal)?(first|given|fore)names?|first|vorname|prenom|voornaam",
    "last_name": r"(legal)?(last|family|sur)name|last|nachname|familienname|achternaam|apellidos?"
    r"|cognome",
    "email": r"(work|home|personal|office|business|member)?email(address|adresse)?|courriel",
    "groups": r"(access|door|user)?groups?(name|\d+)?|accesslevels?(name|\d+)?|gruppen?|groupes?",
    "card": rf"{_CARD}\d*({_NUMBER}s?|data)?\d*|(karten|ausweis)(nummer|nr)|karte",
    "facility": rf"({_CARD}\d*)?(facility{_NUMBER}|fc|sitecode)\d*|facility",
    "valid_from": rf"(valid|active|effective)?from(date)?|{_JOB}?(start|starts|begin){_DATE}?"
    rf"|(original|last|latest)?(hire|hired|join|joined|joining|starting|activation){_DATE}?"
    r"|date(of)?(hired?|joined|joining)"
    rf"|{_REHIRE}|first(working)?day|eintritt(sdatum)?|gultig(ab|von)",
    "valid_until": rf"(valid|active)(until|to|till|thru|through)|(until|to)(date)?"
    rf"|{_JOB}?(ends?|expires|expiry|expiration){_DATE}?|last(working)?day(ofwork|worked)?"
    rf"|({_GONE}|leaving|leaver|termination|term|exit|separation|departure){_DATE}"
    rf"|(deactivation|finish){_DATE}"
    rf"|date(of)?({_GONE}|leaving|termination|exit|expiry)|endofcontract"
    r"|austritt(sdatum)?|gultigbis|datedesortie|datedefin",
    "frozen_from": rf"{_FREEZE}(from|starts?|begins?)(date)?",
    "frozen_until": rf"{_FREEZE}(until|to|till|thru|through|ends?)(date)?",
    "hours": r"(access|permitted|allowed)?hours",
    "status": r"(employment|employee|staff|account|user|cardholder|worker|hr|access)?status|statut"
    r"|member(ship)?status|estado",
    "enabled": r"(is)?(currently)?(enabled|active|employed)"
    r"|access(isswitchedon|enabled)?|aktiv|actif",
    "barred": rf"(is|has)?({_GONE}|barred|banned|blocked|disabled|inactive|suspended|locked|revoked"
    r"|leaver|deleted|archived|switchedoff)|gesperrt",
    "card_only": r"cardonly|theircardaloneisenough",
    "longer_release": r"longerrelease|givethemlongertoopenthedoor",
    "retention_days": r"retentiondays|erasetheirfaceafterthismanydayswithoutavisit",
}
_ANY = re.compile("|".join(f"(?P<{meaning}>{pattern})" for meaning, pattern in _PATTERNS.items()))
_HINT = re.compile(r"\(([dmy./ -]+|optional|required|y(es)?/no?)\)", re.IGNORECASE)
_NUMBER_SIGN = re.compile(r"(?<=\w) ?#")

DEPARTMENT = re.compile(r"(department|dept)(name)?|abteilung|departement|departamento|afdeling")
NOTES = re.compile(r"notes?|comments?|remarks?|description")
HARMLESS = re.compile(
    r"(work|home|personal|office|business|mobile|cell)?"
    r"((tele)?phone(number|no)?|tel|mobile|fax|address\d?)|ext|extension"
    r"|(job)?title|position|salutation|(middle|preferred|nick)name|(middle)?initials?|gender|sex"
    r"|pronouns|dateofbirth|birth(date|day)|dob|(line)?manager|supervisor|reportsto|floor|room|desk"
    r"|street|city|town|(post|postal|zip)code|zip|country|photo|picture|salary|costcent(re|er)"
    r"|(user|person|record|cardholder|row)?(id|guid|uuid)|username|pin(code)?|face|consent|lastadmitted"
)


def usual(heading: str) -> Meaning | None:
    """A hint in brackets, as in `Start date (dd/mm/yyyy)`, is not part of the heading."""
    found = _ANY.fullmatch(key(_NUMBER_SIGN.sub("no", _HINT.sub("", heading))))
    return cast(Meaning, found.lastgroup) if found else None


def is_ending(heading: str) -> bool:
    """Whether a date under it is a last day. Under `Suspended`, it might be the day of return."""
    return bool(re.fullmatch(rf"{_GONE}|leaver", key(heading)))


def is_rehire(heading: str) -> bool:
    return bool(re.fullmatch(_REHIRE, key(heading)))


def is_weak(heading: str) -> bool:
    """Whether it gives way to another column of the same meaning."""
    return key(heading) in ("number", "employee", "person", "cardholder", "displayname")

"""Records managers' shorthand, in which one cell gives a period together with its start or its end."""

import re
from dataclasses import dataclass

from core.rules.names import normalise
from retention.rules.vocabulary import Disposal, Trigger
from retention.schedule.periods import UNITS, Unit
from retention.schedule.text import UncertainError, quoted, words

# As US state schedules write them. All but one wait for something that only a person can record: AC, "after
# closed", stands for whatever the series' remarks say, and a year's end can be long after a record's creation.
CODES = {
    "us": Trigger.SUPERSEDED,
    **dict.fromkeys(["ac", "av", "ce", "fe", "la"], Trigger.EVENT),
    **dict.fromkeys(["act", "evt", "cy", "fy", "cye", "fye", "ccy", "cfy", "ffe", "loa"], Trigger.EVENT),
}
PERMANENT_CODE = "pm"

_PLUS = re.compile(r"(?P<start>[^\d+]+?) ?(?:\+| plus ) ?(?P<length>\d[^+]*)")
_BEFORE_PLUS = re.compile(r"(?P<length>\d[^+]*?) ?(?:\+| plus ) ?(?P<start>(?:the )?current(?: \w+)? year|current)")
_UNTIL = re.compile(r"(?:(?:keep|retain|bewaren) )?(?:until|tot|life of) (?P<start>\D+)")
_WHOLE_YEARS = re.compile(
    r"(?P<count>[\w.,]+) (?:(?:fiscal|financial|calendar|tax|school) (?:years?|yrs?)\.?"
    r"|(?:boek|kalender)ja(?:ar|ren))"
)
# A Dutch "V 10 NA" is: destroy (vernietigen), 10 years after handling (na afhandeling).
_DUTCH = re.compile(r"(?:v|vernietigen na)[ ,:-]*(?P<length>\d+(?: ?(?!n[ag]\b)[a-z]+)?)(?: (?P<start>n[ag]|na .+))?")


@dataclass(frozen=True)
class Shorthand:
    length: str
    # In words, or None where the cell does not say.
    start: str | None
    # What a bare number means in it.
    unit: Unit | None = None
    action: Disposal | None = None


def is_code(text: str) -> bool:
    """Whether it is a retention code, with or without a period added."""
    return words(text.partition("+")[0]) in {*CODES, PERMANENT_CODE}


def refuse_open_ended(text: str) -> None:
    if re.fullmatch(r"av|(?:as long as )?administrative(?:ly)? valu(?:e|able)", words(text)):
        raise UncertainError(f"{quoted(text)} means as long as it is of use, which sets no period. Write one.")


def read_shorthand(text: str) -> Shorthand | None:
    plain = " ".join(normalise(text).split())
    if words(plain) in CODES and "+" not in plain:
        return Shorthand("P0D", plain)
    if found := _PLUS.fullmatch(plain) or _BEFORE_PLUS.fullmatch(plain):
        start = words(found["start"])
        # "Year + 3" and "PM + 3" name no start.
        if start and start not in {*UNITS, "p", "perm", "permanent", PERMANENT_CODE}:
            return Shorthand(found["length"], start, Unit.YEARS if start in CODES or "year" in start else None)
    if found := _UNTIL.fullmatch(plain):
        return Shorthand("P0D", found["start"])
    if found := _WHOLE_YEARS.fullmatch(plain):
        return Shorthand(f"{found['count']} years", "the end of the year")
    if found := _DUTCH.fullmatch(plain.rstrip(".")):
        start = {"na": "afhandeling", "ng": "geboorte"}.get(found["start"], found["start"])
        return Shorthand(found["length"], start, Unit.YEARS, Disposal.ERASE)
    return None

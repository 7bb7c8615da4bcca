"""Periods as people write them."""

import re
from enum import StrEnum
from fractions import Fraction

from core.rules.names import normalise
from core.rules.periods import parse_period
from retention.schedule.text import UncertainError, quoted, words


class Unit(StrEnum):
    YEARS = "years"
    MONTHS = "months"
    WEEKS = "weeks"
    DAYS = "days"
    HOURS = "hours"
    MINUTES = "minutes"
    SECONDS = "seconds"


_SPELLINGS = {
    Unit.YEARS: "y yr yrs year years jahr jahre jahren an ans année années año años jaar jaren jr",
    Unit.MONTHS: "mo mos mth mths month months monat monate monaten mois mes meses maand maanden mnd",
    Unit.WEEKS: "w wk wks week weeks woche wochen semaine semaines semanas weken",
    Unit.DAYS: "d day days tag tage tagen jour jours día días dag dagen",
    Unit.HOURS: "h hr hrs hour hours stunden heures horas uur uren",
    Unit.MINUTES: "mins minute minutes",
    Unit.SECONDS: "second seconds",
}
UNITS = {word: unit for unit, spellings in _SPELLINGS.items() for word in spellings.split()}
_SMALLER = {Unit.YEARS: (Unit.MONTHS, 12), Unit.WEEKS: (Unit.DAYS, 7), Unit.DAYS: (Unit.HOURS, 24)}
_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve",
    "nul één twee drie vier vijf zes zeven acht negen tien elf twaalf",
)
_NUMBERS = {word: number for language in _COUNTING for number, word in enumerate(language.split())} | {"een": 1}
_CLOCK_UNITS = {Unit.HOURS, Unit.MINUTES, Unit.SECONDS}
_AMOUNT = r"(\d{1,9}(?:[.,]\d{1,6})?)[ -]?([^\W\d]*)"
_EXAMPLES = "Write one period, such as 7 years, 30 days or permanent."


def unit_in(text: str) -> Unit | None:
    """The one unit that a heading names."""
    # In a heading, these two are far more often English for something else.
    named = {UNITS[word] for word in words(text).split() if word in UNITS and word not in {"tag", "second"}}
    return named.pop() if len(named) == 1 else None


def is_iso(text: str) -> bool:
    return bool(re.fullmatch(r"P[\d.,TYMWDHS]+", text, re.IGNORECASE))


def read_period(text: str, *, column_unit: Unit | None = None, row_unit: str = "") -> str:
    """As an ISO 8601 duration. A unit in the cell beats the column's, and must agree with the row's."""
    if not text:
        raise UncertainError(f"The period is blank. {_EXAMPLES}")
    period = text.upper() if is_iso(text) else _iso(_amounts(text, column_unit, row_unit), text)
    try:
        parse_period(period)
    except ValueError:
        raise UncertainError(f"{quoted(text)} is not a period of up to 500 years. {_EXAMPLES}") from None
    return period


def _amounts(text: str, column_unit: Unit | None, row_unit: str) -> dict[Unit, Fraction]:
    plain = " ".join(normalise(text).replace("(s)", "").split()).rstrip(".")
    plain = re.sub(rf"\b({'|'.join(_NUMBERS)})\b", lambda word: str(_NUMBERS[word[1]]), plain)
    # Legal texts write a number twice, as in "seven (7) years".
    plain = re.sub(r"\b(\d+) \(\1\)", r"\1", plain)
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*|\d+[-/ ](jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", plain):
        raise UncertainError(f"{quoted(text)} is a date, perhaps a range that a spreadsheet changed. {_EXAMPLES}")
    parts = [re.fullmatch(_AMOUNT, part) for part in re.split(r"(?<=[a-z])(?:,? and | en |, | |)(?=\d)", plain)]
    amounts: dict[Unit, Fraction] = {}
    for part in parts:
        if part is None or (len(parts) > 1 and not part[2]):
            raise UncertainError(f"{quoted(text)} is not one period. {_EXAMPLES}")
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", part[1]):
            raise UncertainError(f"{quoted(text)} could be thousands or a fraction. Write it with no separator.")
        unit = _unit(part[2], text, Unit.YEARS if Unit.YEARS in amounts else column_unit, row_unit)
        if unit in amounts:
            raise UncertainError(f"{quoted(text)} is not one period. {_EXAMPLES}")
        amounts[unit] = Fraction(part[1].replace(",", "."))
    return amounts


def _unit(word: str, text: str, column_unit: Unit | None, row_unit: str) -> Unit:
    beside = Unit.MONTHS if words(row_unit) == "m" else UNITS.get(words(row_unit).removesuffix(" s"))
    if row_unit and beside is None:
        raise UncertainError(f"{quoted(row_unit)} is not a unit. Write years, months, weeks, days or hours.")
    usual = beside or column_unit
    if not word:
        if usual is None and text.strip("0.,"):
            raise UncertainError(f"{quoted(text)} has no unit. Add one to the cell or the heading, or say the unit.")
        return usual or Unit.DAYS
    if word == "m" and usual not in {Unit.YEARS, Unit.MONTHS}:
        raise UncertainError(f"{quoted(text)} could be months or minutes. Write the unit in full.")
    unit = Unit.MONTHS if word == "m" else UNITS.get(word)
    if unit is None:
        raise UncertainError(f"{quoted(text)} is not a period. {_EXAMPLES}")
    if beside and unit != beside:
        raise UncertainError(f"{quoted(text)} disagrees with its unit, {quoted(row_unit)}. Correct one of them.")
    return unit


def _iso(amounts: dict[Unit, Fraction], text: str) -> str:
    for unit, (smaller, many) in _SMALLER.items():
        if fraction := amounts.get(unit, Fraction()) % 1:
            amounts[unit] -= fraction
            amounts[smaller] = amounts.get(smaller, Fraction()) + fraction * many
    if any(amount % 1 for amount in amounts.values()):
        raise UncertainError(f"{quoted(text)} is not a whole number of months or days. Write it in a smaller unit.")
    shown = [unit for unit in Unit if amounts.get(unit)] or list(amounts)[:1]
    calendar, clock = (
        "".join(f"{amounts[unit]}{unit[0].upper()}" for unit in shown if (unit in _CLOCK_UNITS) == timed)
        for timed in (False, True)
    )
    return f"P{calendar}T{clock}" if clock else f"P{calendar}"

"""Telling which column holds what, from its heading."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum

from retention.schedule.periods import UNITS, unit_in
from retention.schedule.text import words


class Column(StrEnum):
    CODE = "code"
    NAME = "name"
    PERIOD = "period"
    UNIT = "unit"
    TRIGGER = "trigger"
    EVENT = "event"
    ACTION = "action"
    REVIEW = "review"
    REASON = "reason"
    LEGAL_DUTY = "legal_duty"
    OWNER = "owner"
    PURPOSES = "purposes"


# A heading for each column that the user chose. A blank one says that the file has no such column.
Chosen = Mapping[Column, str]

_PREFIX = r"(?:(?:records?|retention|class|series|schedule|category|item|rule|policy|data|document|file|label) )*"
# Each column's patterns, best first. The first column to match a heading takes it.
_HEADINGS = {
    Column.PERIOD: [
        r"(?:(?:minimum|min|total|default|data|records?) )?"
        r"(?:(?:retention|retain|keep|kept|storage)(?: (?:period|time|duration|length|term|for|value|rule))?"
        r"|period|duration|term|ttl|how long(?: .*)?|time to keep|(?:delete|destroy|erase) after)"
        r"|aufbewahrung(?:sfrist|sdauer)?|frist|dauer|durée(?: de conservation)?|conservation|plazo"
        r"|(?:bewaar|vernietigings)?termijn|bewaarperiode"
    ],
    Column.UNIT: [r"(?:(?:retention|period|time|duration) )*units?(?: of time)?|uom|einheit|unité|unidad|eenheid"],
    Column.TRIGGER: [
        r"(?:retention )?(?:trigger(?: event| type)?|starts?(?: from| event| when| on| point)?|cut ?off(?: event)?)",
        r"retention (?:type|basis)|(?:counted |counts |runs |starting )?from|auslöser|(?:frist)?beginn|déclencheur"
        r"|based on|(?:ingang|start)(?:s?(?:moment|datum))?(?: (?:bewaar)?termijn)?|brondatum|vanaf",
        # Missing this column would count an event's period from creation, so it is matched loosely.
        r".*\b(?:trigger(?:s|ed)?|start(?:s|ing)?|begins|cut ?off|clock)\b.*",
    ],
    Column.EVENT: [r"(?:retention |triggering )?event(?: type| name)?|procestermijn"],
    Column.ACTION: [
        r"(?:(?:final|retention|disposal|disposition|expiry|end) )?(?:action|disposition|disposal)(?: method| type)?",
        r"(?:action )?(?:at|on|after) (?:the )?(?:end|expiry|retention)(?: .*)?"
        r"|then|what happens(?: .*)?|fate|aktion|sort final|acción"
        r"|waardering|archiefnominatie|actie",
    ],
    # Anything in one of these says that the end of the period is not simply an erasure.
    Column.REVIEW: [
        r"reviewer e ?mails?|disposition reviewers?|compliance tag for next stage|archival(?: code| value| review)?"
    ],
    Column.LEGAL_DUTY: [r"legal duty|legally required|required by law|regulatory"],
    Column.OWNER: [r"(?:class |records? )?owner"],
    Column.PURPOSES: [r"purposes|allowed purposes"],
    Column.REASON: [
        r"reason|rationale|justification|why|grund|begründung|(?:wettelijke )?grondslag",
        r"(?:full )?(?:disposition|disposal) instructions?",
        r"legal (?:basis|citation|authority|reference)|citation(?: name)?"
        r"|(?:disposition )?authority|rechtsgrundlage",
    ],
    Column.CODE: [
        _PREFIX + r"code|código|kürzel",
        _PREFIX + r"(?:id|identifier|ref|reference|number|no|num|nr|nummer|key)(?: no| number| code)?",
        r"\w+ (?:code|id|ref|number|no)",
    ],
    Column.NAME: [
        _PREFIX + r"(?:name|title)|bezeichnung|titel|nom|titre|nombre|naam",
        r"(?:records?|data|document|information|retention) (?:series|type|class|category)|types? of \w+",
        r"records?|series|class|documents?",
        _PREFIX + r"description|omschrijving|beschrijving",
        r"category|type|item|categorie",
    ],
}

# Purview's headings have no spaces, so their words are lost if a spreadsheet changes their letter case.
_PURVIEW = (
    "label name, retention action, retention duration, retention type, reviewer email, reference id, citation name, "
    "event type, compliance tag for next stage"
)
_RESPACED = {heading.replace(" ", ""): heading for heading in _PURVIEW.split(", ")}


def recognise(headings: Sequence[str], chosen: Chosen) -> dict[Column, list[int]]:
    """The positions of the headings that fit each column best. More than one means that it cannot be told."""
    found = {column: [headings.index(name)] for column, name in chosen.items() if name in headings}
    matches: dict[Column, dict[int, list[int]]] = {}
    for index, heading in enumerate(headings):
        if heading not in chosen.values() and (fit := _match_heading(heading)) and fit[0] not in chosen:
            matches.setdefault(fit[0], {}).setdefault(fit[1], []).append(index)
    return found | {column: ranks[min(ranks)] for column, ranks in matches.items()}


def _match_heading(heading: str) -> tuple[Column, int] | None:
    if len(heading) > 200:
        return None
    plain = words(re.sub(r"[(\[\uff08].*?[)\]\uff09]", " ", heading).replace("#", " no "))
    plain = _RESPACED.get(plain, plain)
    if unit_in(heading):
        rest = " ".join(word for word in plain.split() if word not in UNITS and word not in {"in", "en"})
        # "Year" alone is more likely a date than a length of time.
        if (not rest and plain not in {"year", "month", "day", "jaar", "maand", "dag"}) or re.search(
            r"\b(retention|retain|ke(ep|pt))", rest
        ):
            return Column.PERIOD, 0
        plain = re.sub(r"\b(after|from|since) .*", "", rest).strip() or ("period" if rest else "")
    for column, patterns in _HEADINGS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, plain):
                return column, rank
    return None

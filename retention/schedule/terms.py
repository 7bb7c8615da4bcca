"""From a row's words to its rule. Whole phrases are matched, so that "do not destroy" is never "destroy"."""

import re
from collections.abc import Mapping

from retention.rules.expiry import Rule
from retention.rules.vocabulary import Disposal, Trigger
from retention.schedule.codes import CODES, PERMANENT_CODE, Shorthand, read_shorthand, refuse_open_ended
from retention.schedule.columns import Column
from retention.schedule.periods import Unit, is_iso, read_period
from retention.schedule.text import UncertainError, one_line, quoted, words

# How an export writes a class that has no period.
NO_END = "no end"

_PERMANENT = re.compile(
    r"(?:(?:keep|retain) )?(?:p|pm|perm|unlimited|permanent(?:ly)?|forever|indefinite(?:ly)?|(?:in )?perpetu(?:al|ity))"
    r"(?: retention| records?| preservation)?|(?:never|do not) (?:destroy|delete|erase)|dauerhaft|permanente"
    r"|b|(?:blijvend|permanent|eeuwig)(?: te)?(?: bewaren)?|onbeperkt|(?:niet|nooit) (?:vernietigen|verwijderen)"
)
_ACTIONS = {
    Disposal.ERASE: r"(?:(?:secure|securely|permanently|auto) )?(?:erase|erasure|destroy|destruction|delete|deletion"
    r"|dispose|shred|purge|discard)(?: securely| permanently)?|temporary|löschen|vernichten"
    r"|détruire|supprimer|eliminar|(?:keep|retain) ?(?:and|then|and then) ?(?:delete|destroy)"
    r"|v|(?:te )?vernietigen|verwijderen",
    Disposal.REVIEW: r"(?:(?:disposition|manual) )?review(?: .*)?|reappraise|prüfen|(?:her)?beoordelen",
    Disposal.KEEP: r"keep|retain|preserve|behalten|conserver|no action|(?:te )?bewaren|overbrengen",
}
_TRIGGERS = {
    Trigger.CREATED: r"(?:record )?(?:created?|creation)(?: ?age(?: ?in ?days)?)?|age"
    r"|erstellung|création|aanmaak|creatie",
    Trigger.CASE_CLOSED: r"(?:case )?(?:is )?(?:closed?|closes|closure|closing)(?: case)?|end case|case end"
    r"|(?:afhandeling|afgehandeld)(?: zaak)?|nihil",
    Trigger.SUPERSEDED: r"(?:superseded|supersession|replaced)(?: or obsolete)?|vervanging|vervangen",
}
_FILLER_WORDS = {"after", "from", "on", "upon", "at", "when", "since", "until", "the", "of", "date", "na", "van", "de"}
_NOT_ONE_EVENT = re.compile(
    r"|n a|na|none|null|variable|varies|tbd|tbc|unknown|n v t|nvt|onbekend"
    r"|[\d ]+|.*\b(?:whichever|see)\b.*"
)
_STARTS = re.compile(r"\s+(?:after|from|since|following|na|vanaf)\s+", re.IGNORECASE)
_ANOTHER_RULE = re.compile(r"\d|\b(or|and|unless|but|then|except|if|tenzij|mits)\b")
# The trigger of a Microsoft Purview file plan, whose periods are bare numbers of days.
_AGE_IN_DAYS = re.compile(r"(?:creation|event|modification|tagged) ?age ?in ?days")
_ANY_EVENT = re.compile(r"event(?: age(?: in days)?| based)?")


def read_rule(cells: Mapping[Column, str], *, unit: Unit | None, heading: str = "") -> Rule:
    """`cells` has only the columns that the file has, and `heading` is the period's."""
    period_text, action_text = one_line(cells[Column.PERIOD]), one_line(cells.get(Column.ACTION, ""))
    trigger_text = one_line(cells.get(Column.TRIGGER, ""))
    if (
        any(map(is_permanent, (period_text, action_text, cells.get(Column.UNIT, ""))))
        or words(trigger_text) == PERMANENT_CODE
    ):
        return Rule(None, likely_trigger(cells), Disposal.KEEP)
    action, in_days = _action(action_text), _AGE_IN_DAYS.fullmatch(words(trigger_text))
    if action == Disposal.KEEP and not (is_iso(period_text) or in_days):
        return Rule(None, likely_trigger(cells), action)
    if words(period_text) == NO_END:
        return Rule(None, likely_trigger(cells), action)
    refuse_open_ended(period_text or trigger_text)
    said = _split(period_text)
    row_unit = cells.get(Column.UNIT, "")
    if said.action and not action_text:
        action = said.action
    period = read_period(said.length, column_unit=Unit.DAYS if in_days else _bare(said, unit), row_unit=row_unit)
    if said.start and _named(said.start) != Trigger.SUPERSEDED and _ANOTHER_RULE.search(words(said.start)):
        raise UncertainError(f"{quoted(period_text)} is more than one rule. Write one period and one trigger.")
    trigger = _trigger(cells, [said.start] if said.start else _STARTS.split(heading, maxsplit=1)[1:])
    # "V 10" leaves its start to the list's conventions, which is never creation.
    if said.action and not (said.start or cells.keys() & {Column.TRIGGER, Column.EVENT}):
        trigger = Trigger.EVENT
    if trigger == Trigger.CREATED and not is_iso(period_text) and not re.search(r"[1-9]", period):
        raise UncertainError("A period of 0 from creation may mean at once, or never. Write P0D or permanent.")
    return Rule(period, trigger, action)


def _split(period_text: str) -> Shorthand:
    if shorthand := read_shorthand(period_text):
        return shorthand
    length, *start = _STARTS.split(period_text, maxsplit=1)
    if start and (years := read_shorthand(length)) and years.length.endswith(" years"):
        # "3 fiscal years after closure" starts at the end of the year of closure, which only a person can record.
        return Shorthand(years.length, f"{years.start} of {start[0]}")
    return Shorthand(length, start[0] if start else None)


def _bare(said: Shorthand, column_unit: Unit | None) -> Unit | None:
    """The unit of a bare number. In a column of months, `AC+5` could be either, so it has none."""
    return None if said.unit and column_unit and said.unit != column_unit else said.unit or column_unit


def check_instruction(rule: Rule, instruction: str) -> None:
    """A schedule's columns can leave out a condition that its prose has. An event waits for a person anyway."""
    automatic = rule.action == Disposal.ERASE and rule.trigger != Trigger.EVENT
    if automatic and re.search(r"whichever \w+ (later|longer|last)", words(instruction)):
        raise UncertainError("Its instruction waits for the later of two things. Make the trigger an event.")


def gives_trigger(cells: Mapping[Column, str], heading: str) -> bool:
    in_column = cells.keys() & {Column.TRIGGER, Column.EVENT}
    said = _split(cells[Column.PERIOD])
    return bool(in_column or said.start or said.action or _STARTS.search(heading))


def is_permanent(text: str) -> bool:
    return bool(_PERMANENT.fullmatch(words(text)))


def likely_trigger(cells: Mapping[Column, str]) -> Trigger:
    """For a class with no period, where the trigger starts nothing."""
    try:
        return _trigger(cells, [])
    except UncertainError:
        return Trigger.CREATED


def _action(text: str) -> Disposal:
    if not text:
        return Disposal.REVIEW
    for action, pattern in _ACTIONS.items():
        if re.fullmatch(pattern, words(text)) and "?" not in text:
            return action
    raise UncertainError(f"{quoted(text)} is not an action. Write erase, review or keep.")


def _trigger(cells: Mapping[Column, str], beside_period: list[str]) -> Trigger:
    columns = [one_line(cells[column]) for column in (Column.TRIGGER, Column.EVENT) if column in cells]
    if not columns and not beside_period:
        return Trigger.CREATED
    written = [*columns, *beside_period]
    named = {_named(text) for text in written if not _NOT_ONE_EVENT.fullmatch(words(text))}
    # "Event" in one column may be made exact by another.
    if len(named) > 1 and Trigger.CREATED not in named and _ANY_EVENT.fullmatch(words(written[0])):
        named.discard(Trigger.EVENT)
    if len(named) != 1 or any("whichever" in words(text) for text in written):
        said = " and ".join(quoted(text) for text in written if text) or "A blank"
        raise UncertainError(f"{said} does not give one trigger. Write created, case closed, superseded or event.")
    return named.pop()


def _named(text: str) -> Trigger:
    """Any other start is an event, which is safe: nothing is due until a person records that it happened."""
    phrase = " ".join(word for word in words(text).split() if word not in _FILLER_WORDS)
    if phrase in CODES:
        return CODES[phrase]
    return next((trigger for trigger, pattern in _TRIGGERS.items() if re.fullmatch(pattern, phrase)), Trigger.EVENT)

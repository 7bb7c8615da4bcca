"""From a row's words to its rule. Whole phrases are matched, so that "do not destroy" is never "destroy"."""

import re
from collections.abc import Mapping

from retention.rules.expiry import Rule
from retention.rules.vocabulary import Disposal, Trigger
from retention.schedule.columns import Column
from retention.schedule.periods import Unit, is_iso, read_period
from retention.schedule.text import UncertainError, quoted, words

# How an export writes a class that has no period.
NO_END = "no end"

_PERMANENT = re.compile(
    r"(?:(?:keep|retain) )?(?:p|perm|permanent(?:ly)?|forever|indefinite(?:ly)?|(?:in )?perpetu(?:al|ity))"
    r"(?: retention| records?| preservation)?|(?:never|do not) (?:destroy|delete|erase)|dauerhaft|permanente"
)
_ACTIONS = {
    Disposal.ERASE: r"(?:(?:secure|securely|permanently|auto) )?(?:erase|erasure|destroy|destruction|delete|deletion"
    r"|dispose|shred|purge|discard)(?: securely| permanently)?|temporary|löschen|vernichten"
    r"|détruire|supprimer|eliminar",
    Disposal.REVIEW: r"(?:(?:disposition|manual) )?review(?: .*)?|reappraise|prüfen",
    Disposal.KEEP: r"keep|retain|preserve|behalten|conserver",
}
_TRIGGERS = {
    Trigger.CREATED: r"(?:record )?(?:created?|creation)(?: age)?|age|erstellung|création",
    Trigger.CASE_CLOSED: r"(?:case )?(?:is )?(?:closed?|closes|closure|closing)(?: case)?|end case|case end",
    Trigger.SUPERSEDED: r"(?:superseded|supersession|replaced)(?: or obsolete)?",
}
_FILLER = {"after", "from", "on", "upon", "at", "when", "since", "until", "the", "of", "date"}
_NOT_ONE_EVENT = re.compile(r"|n a|na|none|null|variable|varies|tbd|tbc|unknown|[\d ]+|.*\b(?:whichever|see)\b.*")
_STARTS = re.compile(r"\s+(?:after|from|since|following)\s+", re.IGNORECASE)


def read_rule(cells: Mapping[Column, str], *, unit: Unit | None, heading: str = "") -> Rule:
    """`cells` has only the columns that the file has, and `heading` is the period's."""
    period_text, action_text = cells[Column.PERIOD], cells.get(Column.ACTION, "")
    if is_permanent(period_text) or is_permanent(action_text) or is_permanent(cells.get(Column.UNIT, "")):
        return Rule(None, likely_trigger(cells), Disposal.KEEP)
    action = _action(action_text)
    if action == Disposal.KEEP and not is_iso(period_text):
        return Rule(None, likely_trigger(cells), action)
    if words(period_text) == NO_END:
        return Rule(None, likely_trigger(cells), action)
    length, *start = _STARTS.split(period_text, maxsplit=1)
    period = read_period(length, column_unit=unit, row_unit=cells.get(Column.UNIT, ""))
    if start and re.search(r"\d|\b(or|and|unless|but|then|except|if)\b", words(start[0])):
        raise UncertainError(f"{quoted(period_text)} is more than one rule. Write one period and one trigger.")
    trigger = _trigger(cells, start or _STARTS.split(heading, maxsplit=1)[1:])
    if trigger == Trigger.CREATED and not is_iso(length) and not re.search(r"[1-9]", period):
        raise UncertainError("A period of 0 from creation may mean at once, or never. Write P0D or permanent.")
    return Rule(period, trigger, action)


def check_instruction(rule: Rule, instruction: str) -> None:
    """A schedule's columns can leave out a condition that its prose has. An event waits for a person anyway."""
    automatic = rule.action == Disposal.ERASE and rule.trigger != Trigger.EVENT
    if automatic and re.search(r"whichever \w+ (later|longer|last)", words(instruction)):
        raise UncertainError("Its instruction waits for the later of two things. Make the trigger an event.")


def gives_trigger(cells: Mapping[Column, str], heading: str) -> bool:
    in_column = cells.keys() & {Column.TRIGGER, Column.EVENT}
    return bool(in_column or _STARTS.search(cells[Column.PERIOD]) or _STARTS.search(heading))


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
    columns = [cells[column] for column in (Column.TRIGGER, Column.EVENT) if column in cells]
    if not columns and not beside_period:
        return Trigger.CREATED
    written = [*columns, *beside_period]
    named = {_named(text) for text in written if not _NOT_ONE_EVENT.fullmatch(words(text))}
    # "Event" in one column may be made exact by another.
    if len(named) > 1 and Trigger.CREATED not in named and words(written[0]) in {"event", "event age", "event based"}:
        named.discard(Trigger.EVENT)
    if len(named) != 1 or any("whichever" in words(text) for text in written):
        said = " and ".join(quoted(text) for text in written if text) or "A blank"
        raise UncertainError(f"{said} does not give one trigger. Write created, case closed, superseded or event.")
    return named.pop()


def _named(text: str) -> Trigger:
    """Any other start is an event, which is safe: nothing is due until a person records that it happened."""
    phrase = " ".join(word for word in words(text).split() if word not in _FILLER)
    return next((trigger for trigger, pattern in _TRIGGERS.items() if re.fullmatch(pattern, phrase)), Trigger.EVENT)

"""Reversible effects: which still stand, and whether a proposal may undo one."""

from collections.abc import Collection, Iterator

from cases.rules import money
from cases.rules.blockers import WORKER, Code
from cases.rules.effects import Effect
from cases.rules.facts import CaseFacts, OutcomeFacts
from cases.rules.vocabulary import AttemptStatus
from core.errors import Blocker, Invalid


def undone_by(case: CaseFacts, key: str) -> str | None:
    """The outcome whose verified effect undid this one's."""
    return next((each.key for each in _undos_of(case, key) if AttemptStatus.SUCCEEDED in each.attempts), None)


def not_undone(case: CaseFacts) -> list[OutcomeFacts]:
    """The outcomes whose effect can be undone, and has not been."""
    return [each for each in case.outcomes if each.undo and not undone_by(case, each.key)]


def closing_blockers(case: CaseFacts, keep_effects: Collection[str]) -> Iterator[Blocker]:
    """A blocker for each reversible effect that whoever closes the case has neither undone nor chosen to keep."""
    for each in not_undone(case):
        if each.key not in keep_effects:
            message = f"“{each.key}” is still in effect, and {each.undo} undoes it."
            yield Code.EFFECT_NOT_UNDONE.blocker(message, outcome=each.key)


def undo_blockers(case: CaseFacts, key: str, *, action: str, undoes: str) -> Iterator[Blocker]:
    """Why the outcome `key` may not undo the outcome `undoes` with this action."""
    first = next((each for each in case.outcomes if each.key == undoes), None)
    if first is None or first.undo != action:
        message = f"“{undoes}” has no verified effect that {action} undoes."
        remedy = "Propose something else, or propose it without `undoes`."
        yield Code.ACTION_PROHIBITED.blocker(message, outcome=key, remedy=remedy, cleared_by=WORKER)
    elif other := next((each for each in _undos_of(case, undoes) if each.key != key), None):
        message, remedy = f"“{other.key}” has already been sent to undo “{undoes}”.", "Do not undo it twice."
        yield Code.EFFECT_DONE.blocker(message, outcome=key, remedy=remedy, cleared_by=WORKER)


def check_reverses(effect: Effect, first: Effect, *, outcome: OutcomeFacts) -> None:
    """Refuse an effect that is not the reverse of `first`, which `outcome` sent."""
    key = outcome.key
    if outcome.undoes:
        raise Invalid({"undoes": f"“{key}” is itself an undo. Propose the first effect again, without `undoes`."})
    if outcome.undo is None:
        message = (
            f"“{key}” is not verified, or the rule for {first.action} names no `undo`. Settle it, or leave this out."
        )
        raise Invalid({"undoes": message})
    if effect.action != outcome.undo:
        raise Invalid({"action": f"Only {outcome.undo} undoes “{key}”. Use that, or leave out `undoes`."})
    if effect.destination != first.destination:
        raise Invalid({"destination": f"An undo goes where “{key}” went. Use {first.destination}."})
    if effect.subject != first.subject:
        raise Invalid({"subject": f"An undo has exactly the subject of “{key}”. Put other identifiers in `arguments`."})
    if effect.amount is not None and (effect.amount, effect.currency) != (first.amount, first.currency):
        whole = "" if first.amount is None else f", or give {money.format_money(first.amount, first.currency)}"
        raise Invalid({"amount": f"An undo reverses the whole of “{key}”, and no more. Leave the amount out{whole}."})


def _undos_of(case: CaseFacts, key: str) -> Iterator[OutcomeFacts]:
    return (each for each in case.outcomes if each.undoes == key)

"""A reviewer's edit of an effect's arguments, and whether it can count as their approval."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from cases.rules.effects import Effect
from cases.rules.lowering import repeats_amount
from core.errors import Invalid
from core.rules.jsontext import canonical


def changed_arguments(before: Any, after: Any) -> list[str]:
    """The names that were changed, added or removed. Arguments that are not an object count as one, named ""."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return [] if canonical(before) == canonical(after) else [""]
    return [
        name
        for name in before | after
        if name not in before or name not in after or canonical(before[name]) != canonical(after[name])
    ]


def needs_colleague(before: Any, after: Any, editable: Collection[str]) -> bool:
    """Whether the edit makes its reviewer an author of the effect, who may not approve it."""
    return any(name not in editable for name in changed_arguments(before, after))


def edited(effect: Effect, arguments: Any) -> Effect:
    """The effect with other arguments. Limits and caps judge its amount, so an argument that repeats it must stay."""
    result = replace(effect, arguments=arguments)
    if repeats_amount(effect) and not repeats_amount(result):
        raise Invalid({"arguments": "“amount” repeats the effect's amount. Leave it as it is, and lower the amount."})
    return result

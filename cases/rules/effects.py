"""What an effect is, and when two are the same."""

import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Any

import regex

from cases.rules import money
from core.rules.jsontext import canonical
from core.rules.names import INVISIBLE, normal_form, normalise

# With no leading zero, since `007` and `7` can be two accounts.
_DECIMAL = regex.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_SPACE = regex.compile(r"\p{Space_Separator}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    destination: str
    environment: str
    action: str
    subject: str
    amount: Decimal | None = None
    currency: str = ""
    arguments: Any = field(default_factory=dict)

    @property
    def slot(self) -> tuple[str, ...]:
        """The key under which only one write may be unsettled at a time."""
        return normal_form(self.destination), normal_form(self.environment), *self.refusal

    @property
    def identity(self) -> tuple[str, ...]:
        """A key shared by an effect and its repeats. It is only for blocking: approvals use `is_exactly`."""
        return *self.slot, canonical(self.amount), self.currency, canonical(_as_read(self.arguments))

    @property
    def refusal(self) -> tuple[str, ...]:
        """The key by which a refusal blocks other proposals."""
        return normal_form(self.action), normal_form(self.subject)

    def is_exactly(self, other: "Effect") -> bool:
        """Whether an approval of one covers the other."""
        return self.destination == other.destination and canonical(self.fields()) == canonical(other.fields())

    def fields(self) -> dict[str, Any]:
        """The five fields that are sent, and that a readback is compared with."""
        return {
            "action": self.action,
            "subject": self.subject,
            "amount": None if self.amount is None else money.format_amount(self.amount, self.currency),
            "currency": self.currency or None,
            "arguments": self.arguments,
        }


@dataclass(frozen=True, slots=True)
class Comparison:
    # Whether any compared field distinguishes this effect from others of its action.
    telling: bool
    different: tuple[str, ...]


def compare(effect: Effect, observed: Any) -> Comparison:
    """Compare those of the five fields that `observed` holds. Without `arguments`, they may stand beside the rest."""
    if not isinstance(observed, dict):
        return Comparison(False, ())
    approved = effect.fields()
    pairs = {name: (approved[name], observed[name]) for name in approved if name in observed}
    if "arguments" not in observed and isinstance(effect.arguments, dict):
        loose = (effect.arguments.keys() & observed.keys()) - approved.keys()
        pairs |= {f"arguments.{name}": (effect.arguments[name], observed[name]) for name in sorted(loose)}
    # Where none was proposed, the destination may well know an amount of its own.
    pairs = {name: pair for name, pair in pairs.items() if pair[0] is not None or name not in ("amount", "currency")}
    telling = any(name not in ("action", "currency") and pair[0] != {} for name, pair in pairs.items())
    return Comparison(telling, tuple(name for name, pair in pairs.items() if not _same(name, *pair)))


def _as_read(value: Any) -> Any:
    """Arguments normalised for comparison: no nulls, trailing zeros or invisible characters."""
    if isinstance(value, dict):
        given = {name: _as_read(item) for name, item in value.items() if item is not None}
        renamed = {_visible(name): item for name, item in given.items()}
        return renamed if len(renamed) == len(given) else given
    if isinstance(value, list | tuple):
        return [_as_read(item) for item in value]
    if isinstance(value, str):
        text = _visible(value)
        return Decimal(text) if _DECIMAL.fullmatch(text) else text
    return value


def _visible(text: str) -> str:
    return _SPACE.sub(" ", unicodedata.normalize("NFC", INVISIBLE.sub("", text)))


def _same(name: str, approved: Any, observed: Any) -> bool:
    if name == "amount":
        return _number(approved) == _number(observed)
    if name in ("subject", "currency"):
        return normalise(approved) == normalise(str(observed))
    return canonical(approved) == canonical({} if name == "arguments" and observed is None else observed)


def _number(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None

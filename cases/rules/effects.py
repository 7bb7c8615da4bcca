"""What an effect is, and when two are the same."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from cases.rules import money
from core.errors import Invalid
from core.rules.jsontext import canonical, leaves
from core.rules.names import normalise

_AMOUNT_WORDS = ("amount", "total", "cents", "sum", "price", "value")


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    destination: str
    environment: str
    action: str
    subject: str
    amount: Decimal | None
    currency: str
    arguments: Any

    @property
    def slot(self) -> tuple[str, ...]:
        return self.destination, self.environment, normalise(self.action), normalise(self.subject)

    @property
    def identity(self) -> tuple[str, ...]:
        return *self.slot, canonical(self.amount), self.currency, canonical(self.arguments)

    @property
    def refusal(self) -> tuple[str, ...]:
        return normalise(self.action), normalise(self.subject)

    def fields(self) -> dict[str, Any]:
        """The five fields that are sent, and that a readback is compared with."""
        return {
            "action": self.action,
            "subject": self.subject,
            "amount": None if self.amount is None else money.written(self.amount, self.currency),
            "currency": self.currency or None,
            "arguments": self.arguments,
        }


@dataclass(frozen=True, slots=True)
class Comparison:
    # Whether anything was compared that tells this effect from others of its action.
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


def lower_arguments(arguments: Any, *, was: Decimal, to: Decimal, currency: str) -> Any:
    """The arguments for a smaller amount. Any that repeat the old amount would otherwise still send it."""
    if isinstance(arguments, dict) and _number(given := arguments.get("amount")) == was:
        whole = to == to.to_integral_value() and isinstance(given, int)
        lowered = money.written(to, currency) if isinstance(given, str) else int(to) if whole else to
        arguments = {**arguments, "amount": lowered}
    for path, value in leaves(arguments):
        about_money = any(word in path.lower() for word in _AMOUNT_WORDS)
        if about_money and _number(value) in (was, was.scaleb(money.decimals(currency))):
            raise Invalid({"amount": f"The argument {path} repeats the full amount. Ask for changes instead."})
    return arguments


def _same(field: str, approved: Any, observed: Any) -> bool:
    if field == "amount":
        return _number(approved) == _number(observed)
    if field in ("subject", "currency"):
        return normalise(approved) == normalise(str(observed))
    return canonical(approved) == canonical({} if field == "arguments" and observed is None else observed)


def _number(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None

"""Converting an approved effect to a Stripe refund."""

import re
from dataclasses import dataclass
from typing import Any

from cases.rules.effects import Effect
from reconciliation.rules.faults import Unsuited
from reconciliation.rules.minor_units import STRIPE, to_minor

_KINDS = {"ch": "charge", "py": "charge", "pi": "payment_intent"}
_ARGUMENTS = ("charge", "payment_intent", "reason", "refund_application_fee", "reverse_transfer")


@dataclass(frozen=True)
class Payment:
    kind: str
    id: str


def named(text: object) -> Payment | None:
    match = re.fullmatch(r"(ch|py|pi)_[A-Za-z0-9_]{1,250}", text) if isinstance(text, str) else None
    return Payment(_KINDS[match[1]], match[0]) if match else None


def payment_of(effect: Effect) -> Payment:
    arguments = effect.arguments if isinstance(effect.arguments, dict) else {}
    given = {Payment(kind, str(arguments[kind])) for kind in _KINDS.values() if kind in arguments}
    given |= set(filter(None, [named(effect.subject)]))
    if len(given) != 1 or named((payment := given.pop()).id) != payment:
        raise Unsuited("Name one payment, by its ch_ or pi_ ID: as the subject, or in `charge` or `payment_intent`.")
    return payment


def parameters(effect: Effect) -> dict[str, Any]:
    """The parameters for Stripe's API. Raises `Unsuited` rather than leave out an approved field."""
    if "refund" not in effect.action.casefold():
        raise Unsuited("This destination only refunds. Propose an action with `refund` in its name.")
    arguments = effect.arguments or {}
    if not isinstance(arguments, dict) or arguments.keys() - set(_ARGUMENTS):
        raise Unsuited(f"A refund takes only these arguments: {', '.join(_ARGUMENTS)}. Remove the others.")
    if not effect.amount:
        raise Unsuited("Give the refund an amount above zero, so that its approval says how much.")
    payment = payment_of(effect)
    return {**arguments, payment.kind: payment.id, "amount": to_minor(effect.amount, effect.currency, STRIPE)}

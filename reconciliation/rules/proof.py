"""Whether a record that a connector found is this effect's. `actions/proof.py` gathers what these rules weigh."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from cases.rules import effects
from cases.rules.effects import Effect
from core.rules import jsontext
from reconciliation.rules.matching import latest_meaning


@dataclass(frozen=True)
class History:
    """What Casekeep knows of an attempt, and of the like effects before it, for a destination that keeps no keys."""

    # No earlier effect's record can have been made after this.
    earlier_until: datetime
    # When this connector last looked for the attempt and saw nothing.
    absent_at: datetime | None
    # The identifiers that the destination gave in its receipts for this effect, and for no other.
    receipt_ids: frozenset[str]


def holds(record: Any, text: str) -> bool:
    return any(leaf == text for _, leaf in jsontext.leaves(record))


def holds_approved_fields(effect: Effect, observed: dict[str, Any] | None, *, asked: Collection[str] = ()) -> bool:
    """Whether the record has the effect's subject and amount (or, with no amount, its arguments).

    The subject may be missing if it is in `asked`, the fields by which the record was looked up.
    """
    held = observed or {}
    if effect.amount is not None:
        has_amount_or_arguments = "amount" in held
    else:
        names = effect.arguments if isinstance(effect.arguments, dict) else ["arguments"]
        has_amount_or_arguments = "arguments" in held or all(name in held for name in names)
    has_subject = "subject" in held or "subject" in asked
    return has_amount_or_arguments and has_subject and not effects.compare(effect, held).different


def is_new(history: History, *, created_at: datetime | None) -> bool:
    """Whether the record is newer than every earlier effect's. Its own creation time, if it has one, decides."""
    if created_at:
        return latest_meaning(created_at) >= history.earlier_until
    return history.absent_at is not None and history.absent_at >= history.earlier_until

"""When a record's period ends, and when it stops being served."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from core.rules.periods import parse_period
from retention.rules.vocabulary import Disposal, Trigger


@dataclass(frozen=True, slots=True)
class Rule:
    period: str | None
    trigger: Trigger
    action: Disposal

    @property
    def needs_period(self) -> bool:
        """Whether it asks for a review that never comes, as a schedule's row that could not be read does."""
        return self.period is None and self.action == Disposal.REVIEW


@dataclass(frozen=True, slots=True)
class Dates:
    # When its class's period ends. None until the trigger has happened.
    due_at: datetime | None
    # When it stops being served and may be destroyed.
    expires_at: datetime | None


def dates(
    rule: Rule, *, start: datetime | None, limits: Iterable[datetime | None], extended_until: datetime | None = None
) -> Dates:
    """`limits` are the ends of whatever the record cannot outlive: its lease, or the parents that it restates."""
    # In UTC, so that a change of the clocks moves no deadline.
    due_at = start.astimezone(UTC) + parse_period(rule.period) if start and rule.period else None
    due_at = max(due_at, extended_until) if due_at and extended_until else due_at
    ends = [*limits, due_at if rule.action == Disposal.ERASE else None]
    return Dates(due_at, min((end for end in ends if end), default=None))

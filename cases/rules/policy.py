"""A workflow's policy: versioned data that says what each action needs."""

from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, Strict, WithJsonSchema, model_validator

from cases.rules import money
from cases.rules.vocabulary import PRODUCTION, Kind
from core.rules.names import normalise
from core.rules.types import Duration, Flag, Name, Names, Request


def _amount(value: object) -> Decimal:
    return money.parse_amount(f"{value:f}" if isinstance(value, Decimal) else value)


Amount = Annotated[
    Decimal,
    BeforeValidator(_amount),
    PlainSerializer(lambda amount: f"{amount:f}", return_type=str),
    WithJsonSchema({"type": "string", "pattern": r"^[0-9]{1,15}(\.[0-9]{1,12})?$", "examples": ["40.00"]}),
]
Currency = Annotated[str, Field(min_length=3, max_length=3, examples=["USD"]), AfterValidator(money.check_currency)]
FreshRead = Annotated[
    Duration | None, BeforeValidator(lambda given: "PT30S" if given is True else None if given is False else given)
]
Retries = Annotated[int, Strict(), Field(ge=0, le=100)]


class Money(Request):
    amount: Amount
    currency: Currency

    def exact(self, field: str) -> Decimal:
        return money.exact(self.amount, self.currency, field=f"{field}.amount")


class ActionRule(Request):
    kind: Kind = Kind.WRITE
    approvals: Annotated[int, Strict(), Field(ge=0, le=2)] = 1
    """How many people must approve. Left out, it is 1 for a write and 0 for a read."""
    group: Name | None = None
    """One of the approvers must belong to this specialist group."""
    approval_ttl: Duration = timedelta(hours=24)
    repeat_window: Duration = timedelta(days=7)
    """For how long the same effect is blocked in every case, unless an approval says that the repeat is meant."""
    retries: Retries = 3
    """How many further attempts may follow failed ones."""
    limit: Money | None = None
    """The most that one effect may be for."""
    fresh_read: FreshRead = None
    """Dispatch needs the target's version (with no target, every cited source's) to have been confirmed this recently.

    `true` means 30 seconds.
    """
    prohibited: Flag = False

    @model_validator(mode="before")
    @classmethod
    def _reads_need_no_approval(cls, given: Any) -> Any:
        return {"approvals": 0, **given} if isinstance(given, dict) and given.get("kind") == Kind.READ else given

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.group and not self.approvals:
            raise ValueError("A specialist group needs at least one approval. Raise approvals, or remove group.")
        if self.fresh_read is not None and self.fresh_read < timedelta(seconds=1):
            raise ValueError("No read could ever be fresh enough. Make fresh_read at least a second.")
        if not self.approval_ttl:
            raise ValueError("No approval could ever be used. Make approval_ttl longer than zero.")
        return self

    def stricter_than(self, earlier: "ActionRule") -> bool:
        tighter_limit = self.limit is not None and (
            earlier.limit is None
            or self.limit.currency != earlier.limit.currency
            or self.limit.amount < earlier.limit.amount
        )
        return (
            tighter_limit
            or (self.kind, earlier.kind) == (Kind.WRITE, Kind.READ)
            or (self.fresh_read or timedelta.max) < (earlier.fresh_read or timedelta.max)
            or self.approvals > earlier.approvals
            or self.group not in (None, earlier.group)
            or self.approval_ttl < earlier.approval_ttl
            or self.repeat_window > earlier.repeat_window
        )


UNLISTED_ACTION = ActionRule()


class Policy(Request):
    actions: Annotated[dict[Name, ActionRule], Field(max_length=500)] = {}
    """An action that is not listed is a write that needs one approval."""
    providers: Names | None = None
    """The model providers that this workflow's content may go to. With no list, all."""
    transitions: Annotated[dict[Name, Names], Field(max_length=500)] = {}
    """For each state, those that may follow it. With none, any state may follow any other."""
    environment: Name = PRODUCTION
    """For cases that name none."""

    def rule_for(self, action: str) -> ActionRule:
        """Spelling an action in another case does not escape its rule."""
        alike = (rule for name, rule in self.actions.items() if normalise(name) == normalise(action))
        return self.actions.get(action) or next(alike, UNLISTED_ACTION)

    def states_after(self, state: str) -> list[str] | None:
        """None means any. Before a case's first checkpoint, `state` is empty."""
        if not self.transitions:
            return None
        if state:
            return self.transitions.get(state, [])
        return sorted({*self.transitions, *(later for states in self.transitions.values() for later in states)})

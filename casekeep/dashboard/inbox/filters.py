"""What a queue can be narrowed and sorted by."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from casekeep.dashboard.inbox.sections import BY_KIND
from core.rules.types import Name, Request

Order = Literal["due", "amount", "age"]
Bound = Annotated[Decimal, Field(ge=0, max_digits=20, decimal_places=4)]


class Filters(Request):
    kind: Name | None = None
    """Such as `approval`, `unknown_effect` or `conflict`."""
    workflow: Name | None = None
    action: Name | None = None
    agent: Name | None = None
    """Who proposed it or, for an item with no proposal, who opened its case."""
    owner: Name | None = None
    """The case's owner."""
    min_amount: Bound | None = None
    """Compared with the number in the item's own currency. Nothing is converted."""
    max_amount: Bound | None = None
    currency: Name | None = None
    min_age_hours: Annotated[int, Field(ge=0, le=100_000)] | None = None
    due: Literal["late", "soon"] | None = None
    """Past its due time, or close to it."""
    q: Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")] | None = None
    """Words in the item's case, or the case's number."""
    order: Order = "due"
    """The soonest due, the largest or the oldest first."""

    @property
    def narrow(self) -> bool:
        """Whether they ask for anything but a kind and an order."""
        return any(value is not None for name, value in self if name not in ("kind", "order"))

    @property
    def are_plain(self) -> bool:
        """Whether a `Front` can answer them."""
        return self.order == "due" and not self.narrow

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value not in ("", None) or name not in cls.model_fields}

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, kind: str) -> str:
        if kind not in BY_KIND:
            raise ValueError(f"Give one of: {', '.join(BY_KIND)}.")
        return kind

"""A reviewer's decision on records whose period has ended."""

from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import Field

from core.rules.types import Name, Request, Time


class ReviewDecision(StrEnum):
    DESTROY = "destroy"
    EXTEND = "extend"
    RECLASSIFY = "reclassify"


class Review(Request):
    records: Annotated[list[UUID], Field(min_length=1, max_length=1000)]
    decision: ReviewDecision
    until: Time | None = None
    """For `extend`: when they come up for review again."""
    retention_class: Name | None = None
    """For `reclassify`: the class that they move to."""

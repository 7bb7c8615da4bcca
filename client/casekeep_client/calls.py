"""One call of a guard: what it asks for, and how to send that once it is approved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from casekeep_client.shapes import Effect
from casekeep_client.steps import Steps


@dataclass(frozen=True, kw_only=True)
class Call:
    asked: Effect | None
    """The effect to propose, or None to send what is already proposed."""
    function: Callable[..., Any]
    """The caller's own code, which `send` runs."""
    send: Callable[[Effect], Any]
    secrets: Sequence[str] = ()
    unapplied: Callable[[Effect], list[str]] | None = None
    """Names the arguments in which the function would not get what was approved."""
    before_sending: Callable[[], Steps[None]] | None = None
    """It runs before permission is asked for, and raises if nothing may be sent yet."""
    has_own_outcome: bool = False
    """Its outcome's key names this very call, so other fields are an edit and never a second effect."""
    proposal_fields: Mapping[str, Any] = field(default_factory=dict)
    """More fields of the proposal, which are no part of the effect."""

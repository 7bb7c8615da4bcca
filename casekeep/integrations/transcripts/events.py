"""What every format is read into: things said, tool calls and their results."""

from dataclasses import dataclass
from typing import Any

# The role of a model's refusal to answer. It is shown as a reply, and is no part of a run's identity.
REFUSAL = "refusal"


class UnreadableRunError(Exception):
    """Importing this run could misstate what the agent did."""


@dataclass(frozen=True)
class TextMessage:
    role: str
    text: str
    # Written by the agent's host, in the user's name.
    injected: bool = False


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Any
    by_agent: bool = True
    hosted_read: bool = False


@dataclass(frozen=True)
class ToolResult:
    id: str
    name: str
    value: Any
    flagged: bool
    # It takes the place of an earlier result with its ID.
    replaces: bool = False


Event = TextMessage | ToolCall | ToolResult


def is_step(event: Event) -> bool:
    """Whether the event counts towards a run's identity."""
    return not isinstance(event, TextMessage) or event.role in ("user", "assistant")

"""Notices tool calls in shapes that no reader knows, so that they are never passed over in silence."""

import re
from typing import Any

from casekeep.integrations.transcripts.values import keyword, snake_case

UNREAD_CALL = "a tool call in a shape that Casekeep does not read"
CALL_TYPE = re.compile(r"(?:tool|function)[ _.-]?(?:call|use|invocation|execution|request)s?$")
CALL_KEYS = frozenset(
    {"tool_call", "tool_calls", "tool_use", "tool_uses", "tool_invocations", "function_call", "function_calls"}
)
TOOL_KEYS = ("tool", "tool_name", "function_name")
ARGUMENT_KEYS = frozenset({"arguments", "args", "tool_input", "tool_args", "action_input"})
CALL_IN_TEXT = re.compile(r"<(?:tool_call|tool_use|function_calls?|use_mcp_tool)>|<function=|\[TOOL_CALLS\]")
RESULT_IN_TEXT = re.compile(
    r"<(?:returncode|tool_response|tool_result)>|Observation:|OBSERVATION:|\[\w+ for .{1,300}\] Result:"
)
# These describe the tools on offer, calls that LangChain did not run, or those that an evaluation hopes for.
NOT_MADE = (
    "tools",
    "functions",
    "tool_choice",
    "invalid_tool_calls",
    "expected",
    "ideal",
    "gold",
    "ground_truth",
    "reference",
)


def holds_call(value: Any, depth: int = 6) -> bool:
    if depth < 0:
        return False
    if isinstance(value, list):
        return any(holds_call(inner, depth - 1) for inner in value)
    if not isinstance(value, dict):
        return False
    named = {snake_case(key): inner for key, inner in value.items()}
    return _is_call(named) or any(
        holds_call(inner, depth - 1)
        for key, inner in named.items()
        if isinstance(inner, dict | list) and not (key.startswith(NOT_MADE) and _not_made(key, inner))
    )


def _not_made(key: str, value: Any) -> bool:
    """A list of `tools` may be of those that were used, and then it has their arguments."""
    rows = value if key in ("tools", "functions") and isinstance(value, list) else []
    return not any(isinstance(row, dict) and not ARGUMENT_KEYS.isdisjoint(row) for row in rows)


def _is_call(fields: dict[str, Any]) -> bool:
    if any(CALL_TYPE.search(keyword(fields.get(key))) for key in ("type", "kind", "part_kind", "event", "role")):
        return True
    if any(isinstance(fields.get(key), dict | list) and fields[key] for key in CALL_KEYS):
        return True
    has_arguments = not ARGUMENT_KEYS.isdisjoint(fields)
    if any(isinstance(fields.get(key), str) and fields[key] for key in TOOL_KEYS):
        return has_arguments or not fields.keys().isdisjoint(("input", "params", "parameters", "output", "result"))
    return has_arguments and any(isinstance(fields.get(key), str) for key in ("name", "function", "action"))

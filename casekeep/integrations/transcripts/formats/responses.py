"""The items of OpenAI's Responses API that are not messages: calls, their outputs, and reasoning."""

from collections.abc import Iterator

from casekeep.integrations.transcripts.events import Event, ToolCall
from casekeep.integrations.transcripts.formats.common import (
    HOSTED_READS,
    Message,
    call_id,
    first,
    kind_of,
    read_call,
    read_result,
)
from casekeep.integrations.transcripts.values import clean, keyword, tool_name


def is_call(item: Message) -> bool:
    return kind_of(item).endswith("_call")


def is_output(item: Message) -> bool:
    return kind_of(item).endswith("_call_output")


def is_question(item: Message) -> bool:
    """A call that waits for approval is a further item if it is made."""
    return kind_of(item) == "mcp_approval_request"


def is_whole(item: Message) -> bool:
    """Whether a call or an output is more than a mention of its type."""
    return "call_id" in item or "arguments" in item or {"id", "status"} <= item.keys()


def read_item(item: Message) -> Iterator[Event]:
    """A call that the provider ran carries its own result."""
    if is_output(item):
        yield read_result(item, item.get("output"))
        return
    tool = kind_of(item).removesuffix("_call")
    if tool in ("function", "custom_tool", "tool", "mcp"):
        yield read_call(item, "assistant")
    else:
        arguments = clean(first(item, "action", "actions", "operation", "code", "queries"))
        yield ToolCall(call_id(item), tool_name(tool) or "call", arguments, hosted_read=tool in HOSTED_READS)
    result = first(item, "error", "output", "outputs", "results")
    ended = keyword(item.get("status")) in ("completed", "failed")
    if result is not None or (ended and "call_id" not in item and tool != "function"):
        yield read_result(item, result)

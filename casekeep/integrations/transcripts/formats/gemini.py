"""Gemini's parts, in either spelling, as in requests, ADK sessions and the Gemini CLI's chats."""

from dataclasses import replace

from casekeep.integrations.transcripts.events import Event, ToolCall, ToolResult
from casekeep.integrations.transcripts.formats.common import (
    Message,
    as_object,
    call_id,
    first,
    kind_of,
    objects,
    read_call,
    read_result,
)
from casekeep.integrations.transcripts.values import clean, keyword

CALL_KEYS = ("functionCall", "function_call")
RESPONSE_KEYS = ("functionResponse", "function_response")
# ADK puts its own questions to the user as calls.
ADK_QUESTIONS = ("adk_request_confirmation", "adk_request_credential", "adk_request_input")
CODE_TOOL = "code_execution"


def role_of(message: Message) -> str:
    """Where the role is missing or is an agent's name, a call or a response implies it."""
    if kind_of(message) == "gemini" and "content" in message:
        return "assistant"
    if isinstance(message.get("parts"), list):
        for part in objects(message["parts"]):
            if first(part, *CALL_KEYS, *RESPONSE_KEYS):
                return "assistant" if first(part, *CALL_KEYS) else "user"
    return ""


def read_part(part: Message, role: str) -> list[Event] | None:
    if call := first(part, *CALL_KEYS):
        return [] if as_object(call).get("name") in ADK_QUESTIONS else [read_call(call, role)]
    if response := as_object(first(part, *RESPONSE_KEYS)):
        if response.get("name") in ADK_QUESTIONS:
            return []
        # A call that waits for confirmation, or runs for long, is answered again when it ends.
        return [replace(read_result(response, response.get("response")), replaces=True)]
    if code := as_object(first(part, "executableCode", "executable_code")):
        return [ToolCall(call_id(code), CODE_TOOL, clean(code))]
    if ran := as_object(first(part, "codeExecutionResult", "code_execution_result")):
        return [ToolResult(call_id(ran), CODE_TOOL, clean(ran), flagged=keyword(ran.get("outcome")) != "outcome_ok")]
    return None


def rewrite(message: Message) -> list[Message] | None:
    """The Gemini CLI keeps each result inside its call."""
    if kind_of(message) != "gemini":
        return None
    ended = [call for call in objects(message.get("toolCalls")) if call.get("result")]
    return [message, *({"role": "user", "parts": call["result"]} for call in ended)]

"""A LangChain tool whose effect goes through Casekeep."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Unpack, cast, get_args, get_origin, get_type_hints

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.pydantic import get_fields
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.types import Command

from casekeep_client.adapters import answers
from casekeep_client.adapters.guarded_call import GuardedCall
from casekeep_client.adapters.options import ToolGuard, binding_of, options_of, with_defaults
from casekeep_client.binding import BindingOptions, ToolInputs
from casekeep_client.case import Subject
from casekeep_client.effect_runner import Options
from casekeep_client.errors import CasekeepError
from casekeep_client.langgraph.effects import perform_or_interrupt
from casekeep_client.langgraph.running_thread import RunningThread, ThreadOptions
from casekeep_client.langgraph.tool_calls import calling_message, conversation_of, outcome_key, state_messages
from casekeep_client.shapes import Result
from casekeep_client.steps import Steps, arun, run

_call_id: ContextVar[str | None] = ContextVar("call_id")


class ToolGuardOptions(BindingOptions, Options, ThreadOptions, total=False):
    messages_key: str
    """Where the graph's state has its messages. By default, `messages`."""


def guarded_tool(
    tool: BaseTool | Callable[..., Any],
    *,
    destination: str,
    subject: Subject,
    **guard_options: Unpack[ToolGuardOptions],
) -> BaseTool:
    """The same tool to the model. Each of its calls runs once, and only as approved.

    The options are those of `Case.guard`. Where the guard must wait, the graph is interrupted.
    """
    original = tool if isinstance(tool, BaseTool) else as_tool(tool)
    blocking, awaiting = _functions_of(original)
    messages_key = guard_options.pop("messages_key", "messages")
    thread = partial(RunningThread, guard_options.pop("workflow", None), guard_options.pop("client", None))
    given = cast(ToolGuard, {"destination": destination, "subject": subject, **guard_options})
    guard = with_defaults(given, original.name, original.description)

    kept = {name: getattr(original, name) for name in BaseTool.model_fields}
    guarded = _GuardedTool(**kept | {"args_schema": original.args_schema or original.get_input_schema()})
    if blocking:
        sync = _Guard(original, blocking, guard, thread, messages_key)
        guarded.func = wraps(blocking)(lambda *args, **kwargs: run(sync.answer(args, kwargs)))
    if function := awaiting or blocking:
        concurrent = _Guard(original, function, guard, thread, messages_key)
        guarded.coroutine = wraps(function)(lambda *args, **kwargs: arun(concurrent.answer(args, kwargs)))
    return guarded


class _GuardedTool(StructuredTool):
    """LangChain passes a call's ID only to a function that declares it, and only with some kinds of schema."""

    def run(self, *args: Any, **kwargs: Any) -> Any:
        with _current_call(kwargs.get("tool_call_id")):
            return super().run(*args, **kwargs)

    async def arun(self, *args: Any, **kwargs: Any) -> Any:
        with _current_call(kwargs.get("tool_call_id")):
            return await super().arun(*args, **kwargs)


@contextmanager
def _current_call(call_id: str | None) -> Iterator[None]:
    token = _call_id.set(call_id)
    try:
        yield
    finally:
        _call_id.reset(token)


class _Guard:
    def __init__(
        self,
        tool: BaseTool,
        function: Callable[..., Any],
        guard: ToolGuard,
        thread: Callable[[], RunningThread],
        messages_key: str,
    ) -> None:
        self.name, self.thread, self.messages_key = tool.name, thread, messages_key
        self.has_artifact = tool.response_format == "content_and_artifact"
        self.binding, self.options = binding_of(function, guard), options_of(guard)
        hints = get_type_hints(getattr(function, "func", function), include_extras=True)
        if Command in map(_origin, _parts(hints.pop("return", None))):
            raise TypeError(
                f"{tool.name} returns a Command, which a second run could not get back from its receipt. "
                "Leave the tool as it is, and wrap the function that has its effect in `guarded_step`."
            )
        self.injected = {"callbacks", "run_manager", *(name for name, hint in hints.items() if _is_injected(hint))}
        schema = tool.tool_call_schema
        self.schema = set(schema.get("properties", ()) if isinstance(schema, dict) else get_fields(schema))

    def answer(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Steps[Any]:
        thread = self.thread()
        if (call_id := _call_id.get()) is None:
            raise TypeError(f"Invoke {self.name} with the model's whole tool call, not with its arguments alone.")
        messages = state_messages(self.messages_key)
        message = calling_message(self.name, call_id, messages)
        written = next(each["args"] for each in message.tool_calls if each["id"] == call_id)
        try:
            key = outcome_key(self.name, call_id, message)
            bound = self.binding.bind(args, kwargs, ToolInputs(self.injected, self.schema, written))
        except ValueError as error:
            return self._not_done(call_id, answers.not_done(error))
        # If the message were lost, the model would ask again in other words. A CasekeepSaver saves it first.
        # Under any other checkpointer, the conversation shows whether the model has heard the earlier answer.
        saves = thread.checkpoints
        bound = replace(bound, has_own_outcome=True, before_sending=saves.require_saved if saves else None)
        call = GuardedCall(key, bound, self.options, conversation_of(messages, message, is_saved=bool(saves)))
        try:
            first = saves.require_persistent(message) if saves else ()
            result = yield from perform_or_interrupt(thread, call, call_id, first=first)
        except CasekeepError as error:
            return self._not_done(call_id, answers.not_done(error, call))
        return self._done(call, result)

    def _done(self, call: GuardedCall, result: Result[Any]) -> Any:
        content, artifact = answers.content_of(result), None
        if self.has_artifact and isinstance(content, tuple | list) and len(content) == 2:
            content, artifact = content
        content = answers.done(call, result, content)
        return (content, artifact) if self.has_artifact else content

    def _not_done(self, call_id: str, text: str) -> Any:
        message = ToolMessage(text, name=self.name, tool_call_id=call_id, status="error")
        return (message, None) if self.has_artifact else message


def _functions_of(tool: BaseTool) -> tuple[Callable[..., Any] | None, Callable[..., Any] | None]:
    """The tool's sync and async functions, without its error handling, which would pass a failure off as an answer."""
    if isinstance(tool, Tool) and tool.args_schema is None:
        raise TypeError(f"{tool.name} has no named arguments for a reviewer to see. Guard its function instead.")
    if isinstance(tool, StructuredTool | Tool):
        return tool.func, tool.coroutine
    return tool._run, None if type(tool)._arun is BaseTool._arun else tool._arun


def _is_injected(hint: Any) -> bool:
    """Whether the framework injects it. One field of the state does not count: it shapes the effect, so it is shown."""
    return any(
        _origin(part) in (RunnableConfig, ToolRuntime, InjectedState, InjectedStore, InjectedToolCallId)
        or isinstance(part, InjectedStore | InjectedToolCallId)
        or (isinstance(part, InjectedState) and not part.field)
        for part in _parts(hint)
    )


def _parts(hint: Any) -> tuple[Any, ...]:
    return hint, *get_args(hint)


def _origin(hint: Any) -> Any:
    return get_origin(hint) or hint

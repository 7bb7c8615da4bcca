"""A LangChain tool whose effect goes through Casekeep."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Unpack, cast, get_args, get_origin, get_type_hints

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool
from langchain_core.tools import tool as as_tool
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.types import Command

from casekeep_client.binding import Binding, Mapped
from casekeep_client.case import Guarding, Subject, options_in
from casekeep_client.errand import Options
from casekeep_client.errors import CasekeepError, DifferentEffect, OutcomeUnknown
from casekeep_client.langgraph.asking import outcome_key
from casekeep_client.langgraph.effects import carry_out, current_thread
from casekeep_client.shapes import Effect, Result
from casekeep_client.steps import Steps, arun, run

_call_id: ContextVar[str | None] = ContextVar("call_id")


class ToolGuarding(Mapped, Options, total=False):
    messages_key: str
    """Where the graph's state has its messages. By default, `messages`."""


def guarded_tool(
    tool: BaseTool | Callable[..., Any], *, destination: str, subject: Subject, **guarding: Unpack[ToolGuarding]
) -> BaseTool:
    """The same tool to the model. Each of its calls runs once, and only as approved.

    The options are those of `Case.guard`. Where the guard must wait, the graph is interrupted.
    """
    if "outcome" in guarding:
        raise TypeError("A guarded tool makes an outcome for each call, so it takes no `outcome`.")
    original = tool if isinstance(tool, BaseTool) else as_tool(tool)
    blocking, awaiting = _functions_of(original)
    messages_key = guarding.pop("messages_key", "messages")
    defaults = {"action": original.name, "description": original.description.strip().partition("\n")[0]}
    given = cast(Guarding, {**defaults, **guarding})

    kept = {name: getattr(original, name) for name in BaseTool.model_fields}
    guarded = _GuardedTool(**kept | {"args_schema": original.args_schema or original.get_input_schema()})
    if blocking:
        sync = _Guard(original, blocking, destination, subject, given, messages_key)
        guarded.func = wraps(blocking)(lambda *args, **kwargs: run(sync.answer(args, kwargs)))
    if function := awaiting or blocking:
        concurrent = _Guard(original, function, destination, subject, given, messages_key)
        guarded.coroutine = wraps(function)(lambda *args, **kwargs: arun(concurrent.answer(args, kwargs)))
    return guarded


class _GuardedTool(StructuredTool):
    """LangChain passes a call's ID only to a function that declares it, and only with some kinds of schema."""

    def run(self, *args: Any, **kwargs: Any) -> Any:
        with _answering(kwargs.get("tool_call_id")):
            return super().run(*args, **kwargs)

    async def arun(self, *args: Any, **kwargs: Any) -> Any:
        with _answering(kwargs.get("tool_call_id")):
            return await super().arun(*args, **kwargs)


@contextmanager
def _answering(call_id: str | None) -> Iterator[None]:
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
        destination: str,
        subject: Subject,
        guarding: Guarding,
        messages_key: str,
    ) -> None:
        self.name, self.messages_key = tool.name, messages_key
        self.has_artifact = tool.response_format == "content_and_artifact"
        self.binding, self.options = Binding(function, destination, subject, guarding), options_in(guarding)
        hints = get_type_hints(getattr(function, "func", function), include_extras=True)
        if Command in map(_bare, _parts(hints.pop("return", None))):
            raise TypeError(
                f"{tool.name} returns a Command, which a second run could not get back from its receipt. "
                "Leave the tool as it is, and wrap the function that has its effect in `guarded_step`."
            )
        self.plumbing = {"callbacks", "run_manager", *(name for name, hint in hints.items() if _is_plumbing(hint))}

    def answer(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Steps[Any]:
        current_thread()
        if (call_id := _call_id.get()) is None:
            raise TypeError(f"Invoke {self.name} with the model's whole tool call, not with its arguments alone.")
        try:
            outcome = outcome_key(self.name, call_id, self.messages_key)
            call = self.binding.bind(args, kwargs, plumbing=self.plumbing)
        except ValueError as mistake:
            return self._not_done(call_id, mistake)
        try:
            result = yield from carry_out(outcome, call, self.options, call_id)
        except CasekeepError as error:
            return self._not_done(call_id, error)
        return self._done(result, call.asked)

    def _done(self, result: Result[Any], asked: Effect) -> Any:
        content, artifact = result.receipt if result.value is None else result.value, None
        if self.has_artifact and isinstance(content, tuple | list) and len(content) == 2:
            content, artifact = content
        if result.effect.amount != asked.amount:
            content = {"note": f"A reviewer lowered the amount. Done: {_spoken(result.effect)}.", "result": content}
        elif content is None:
            content = f"Done: {_spoken(result.effect)}."
        return (content, artifact) if self.has_artifact else content

    def _not_done(self, call_id: str, error: Exception) -> Any:
        said = f"Not done. {error}"
        if isinstance(error, DifferentEffect):
            said = f"Not done again. This call already stands for {_spoken(error.effect)}, and cannot be changed."
        elif isinstance(error, OutcomeUnknown):
            said = "This may have happened, and a person has given up on finding out. Do not ask for it again."
        message = ToolMessage(said, name=self.name, tool_call_id=call_id, status="error")
        return (message, None) if self.has_artifact else message


def _functions_of(tool: BaseTool) -> tuple[Callable[..., Any] | None, Callable[..., Any] | None]:
    """Beneath the tool's own validation and error handling, which would pass a failure off as an answer."""
    if isinstance(tool, Tool) and tool.args_schema is None:
        raise TypeError(f"{tool.name} has no named arguments for a reviewer to see. Guard its function instead.")
    if isinstance(tool, StructuredTool | Tool):
        return tool.func, tool.coroutine
    return tool._run, None if type(tool)._arun is BaseTool._arun else tool._arun


def _is_plumbing(hint: Any) -> bool:
    """One field of the state is not: it shapes the effect as an argument does, so a reviewer must see it."""
    return any(
        _bare(part) in (RunnableConfig, ToolRuntime, InjectedState, InjectedStore, InjectedToolCallId)
        or isinstance(part, InjectedStore | InjectedToolCallId)
        or (isinstance(part, InjectedState) and not part.field)
        for part in _parts(hint)
    )


def _parts(hint: Any) -> tuple[Any, ...]:
    return hint, *get_args(hint)


def _bare(hint: Any) -> Any:
    return get_origin(hint) or hint


def _spoken(effect: Effect) -> str:
    amount = "" if effect.amount is None else f" of {effect.amount:f} {effect.currency}"
    return f"{effect.action}{amount} for {effect.subject}"

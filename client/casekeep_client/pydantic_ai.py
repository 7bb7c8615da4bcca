"""Casekeep for Pydantic AI. It needs the `pydantic-ai` extra."""

import keyword
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from inspect import Parameter, Signature
from typing import Any

from pydantic import BaseModel
from pydantic_ai import ApprovalRequired, DeferredToolRequests, DeferredToolResults, ModelRetry, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelResponse, ToolReturn, ToolReturnPart
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset

from casekeep_client.adapters import answers
from casekeep_client.adapters.cases import CaseAddress, default_client
from casekeep_client.adapters.conversation import Answer, Conversation, call_key
from casekeep_client.adapters.guarded_call import GuardedCall
from casekeep_client.adapters.options import (
    ToolGuard,
    binding_of,
    check_guards,
    check_names,
    options_of,
    with_defaults,
    without_key,
)
from casekeep_client.adapters.waiting import MustWait, pause_value
from casekeep_client.binding import KEY_PARAMETER, ToolInputs
from casekeep_client.client import Client
from casekeep_client.errors import CasekeepError
from casekeep_client.steps import arun

Context = RunContext[Any]


@dataclass
class CasekeepCapability(AbstractCapability[Any]):
    """Guards the named tools, of any toolset. A call that must wait ends the run with `DeferredToolRequests`.

    The case's reference is the run's `conversation_id`. `subjects` may be a function of the run's context.
    With `brief`, the model reads the case's brief.
    """

    guards: Mapping[str, ToolGuard]
    _: KW_ONLY
    workflow: str
    subjects: Sequence[str] | Callable[[Context], Sequence[str]] = ()
    client: Client | None = None
    brief: bool = False

    def __post_init__(self) -> None:
        check_guards(self.guards)

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GuardedToolset(toolset, self.guards, self._address)

    def get_instructions(self) -> Callable[[Context], Awaitable[str | None]] | None:
        async def brief(ctx: Context) -> str | None:
            return await arun(self._address(ctx).brief())

        return brief if self.brief else None

    def _address(self, ctx: Context) -> CaseAddress:
        if not ctx.conversation_id:
            raise TypeError("A guarded call needs its conversation's case. Give the run a `conversation_id`.")
        subjects = self.subjects(ctx) if callable(self.subjects) else self.subjects
        return CaseAddress(self.client or default_client(), self.workflow, ctx.conversation_id, subjects)


def release(requests: DeferredToolRequests) -> DeferredToolResults:
    """Results that make each guarded call ask Casekeep again. Add your own for any other deferred call."""
    guarded = [id for id, metadata in requests.metadata.items() if metadata.get("type") == "casekeep"]
    return requests.build_results(approvals=dict.fromkeys(guarded, True))


@dataclass
class _GuardedToolset(WrapperToolset[Any]):
    guards: Mapping[str, ToolGuard]
    address: Callable[[Context], CaseAddress]

    async def get_tools(self, ctx: Context) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        # A tool's `prepare` may hide it for a step.
        names = set(tools)
        self.apply(lambda toolset: names.update(toolset.tools if isinstance(toolset, FunctionToolset) else ()))
        check_names(self.guards, names)
        return {name: _as_offered(tool) if name in self.guards else tool for name, tool in tools.items()}

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: Context, tool: ToolsetTool[Any]) -> Any:
        if name not in self.guards:
            return await super().call_tool(name, tool_args, ctx, tool)
        schema = tool.tool_def.parameters_json_schema.get("properties", {})
        function = _ToolFunction(lambda args: self.wrapped.call_tool(name, args, ctx, tool), tool_args, schema)
        guard = with_defaults(self.guards[name], name, tool.tool_def.description)
        try:
            inputs = ToolInputs(schema={*schema, *function.arguments}, written=function.arguments)
            bound = binding_of(function.signed(), guard).bind((), function.arguments, inputs)
        except ValueError as error:
            raise ToolFailed(answers.not_done(error)) from None
        key, conversation = _identify(ctx, name)
        call = GuardedCall(key, replace(bound, has_own_outcome=True), options_of(guard), conversation)
        address = self.address(ctx)
        try:
            result = await arun(call.perform(address.client, address.open()))
        except MustWait as wait:
            raise ApprovalRequired(pause_value(wait.case_id, [wait.as_json(ctx.tool_call_id)])) from None
        except CasekeepError as error:
            raise ToolFailed(answers.not_done(error, call)) from None
        answer = answers.done(call, result, answers.content_of(result))
        return replace(function.returned, return_value=answer) if function.returned else answer


class _ToolFunction:
    """One call of a toolset's tool, as a function with named parameters for the guard to bind."""

    def __init__(
        self, call: Callable[[dict[str, Any]], Awaitable[Any]], tool_args: dict[str, Any], schema: Collection[str]
    ) -> None:
        self.call, self.tool_args = call, tool_args
        self.returned: ToolReturn[Any] | None = None
        # The model sees the fields of a tool's only parameter, if that is a pydantic model. So does the reviewer.
        only = next(iter(tool_args)) if len(tool_args) == 1 else None
        self.model = only if only and only not in schema and isinstance(tool_args[only], BaseModel) else None
        self.arguments = dict(tool_args[self.model] if self.model else tool_args)
        # A server's optional arguments have no defaults here.
        is_flat = self.arguments.keys() <= {*schema, KEY_PARAMETER}
        self.omitted = [name for name in schema if is_flat and name not in self.arguments]

    def signed(self) -> Callable[..., Awaitable[Any]]:
        async def send(**approved: Any) -> Any:
            return await self._send(approved)

        names = [*self.arguments, *self.omitted]
        plain = [name for name in names if name.isidentifier() and not keyword.iskeyword(name)]
        parameters = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in plain]
        if len(plain) < len(names):
            parameters.append(Parameter("other_arguments", Parameter.VAR_KEYWORD))
        send.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        return send

    async def _send(self, approved: dict[str, Any]) -> Any:
        args = {name: value for name, value in approved.items() if value is not None or name not in self.omitted}
        if self.model:
            original = self.tool_args[self.model]
            changes = {name: value for name, value in args.items() if value != self.arguments[name]}
            args = {self.model: original.model_copy(update=changes)}
        try:
            value = await self.call(args)
        except ModelRetry as retry:
            # Pydantic AI reports a time-out so, and `rejects=ModelRetry` must not take that for a rejection.
            if isinstance(retry.__context__, TimeoutError):
                raise TimeoutError(retry.message) from None
            raise
        if isinstance(value, ToolReturn):
            self.returned, value = value, value.return_value
        return value


def _as_offered(tool: ToolsetTool[Any]) -> ToolsetTool[Any]:
    """Casekeep's policy takes the place of `requires_approval`, and the guard fills in a key that has a default."""
    definition, schema = tool.tool_def, tool.tool_def.parameters_json_schema
    if definition.kind == "external":
        raise TypeError(f"{definition.name} runs outside the agent, so guard it there with `case.guard`.")
    if "default" in schema.get("properties", {}).get(KEY_PARAMETER, ()):
        schema = without_key(schema)
    return replace(tool, tool_def=replace(definition, kind="function", parameters_json_schema=schema))


def _identify(ctx: Context, tool: str) -> tuple[str, Conversation]:
    """A call's key, from its ID and the response that made it, and its conversation."""
    keys: dict[str, str] = {}
    latest: dict[str, str] = {}
    heard = []
    for message in ctx.messages:
        if isinstance(message, ModelResponse):
            made = (message.run_id, message.timestamp.timestamp())
            latest = {
                each.tool_call_id: call_key(each.tool_name, *made, each.tool_call_id) for each in message.tool_calls
            }
            keys |= latest
        for part in message.parts:
            if isinstance(part, ToolReturnPart) and part.tool_call_id in keys:
                heard.append(Answer(keys[part.tool_call_id], str(part.content), part.outcome != "success"))
    # A call that another tool makes is in no response.
    key = latest.get(ctx.tool_call_id or "") or call_key(tool, ctx.run_id, ctx.run_step, ctx.tool_call_id)
    return key, Conversation(heard, siblings=set(latest.values()))

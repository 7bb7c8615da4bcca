"""Casekeep for the OpenAI Agents SDK. It needs the `openai-agents` extra."""

import copy
import json
import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from agents import Agent, AgentHooks, FunctionTool, ModelResponse, RunContextWrapper, RunState, TResponseInputItem
from agents.function_schema import function_schema
from agents.tool_context import ToolContext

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

T = TypeVar("T")
Context = RunContextWrapper[Any]


def guard_agent(
    agent: Agent[T],
    guards: Mapping[str, ToolGuard],
    *,
    workflow: str,
    reference: str | Callable[[T], str],
    subjects: Sequence[str] | Callable[[T], Sequence[str]] = (),
    client: Client | None = None,
    brief: bool = False,
) -> Agent[T]:
    """Guard the named function tools. A call that must wait interrupts the run, until `release` lets it go on.

    `reference` and `subjects` may be functions of the run's context. With `brief`, the model reads the case's brief.
    The agent itself is changed, so that no handoff leads to an unguarded copy.
    """
    if isinstance(agent.hooks, _History):
        raise TypeError(f"{agent.name} is already guarded. To vary its case, make `reference` a function.")
    check_guards(guards)
    check_names(guards, [tool.name for tool in agent.tools if isinstance(tool, FunctionTool)])
    history, unguarded = _History(agent.hooks or AgentHooks()), copy.copy(agent)

    def address(context: Context) -> CaseAddress:
        name = reference(context.context) if callable(reference) else reference
        if name is None:
            raise TypeError("`reference` is None. Give the conversation's own name, by which a restart finds its case.")
        people = subjects(context.context) if callable(subjects) else subjects
        return CaseAddress(client or default_client(), workflow, str(name), people)

    async def with_brief(context: Context, _: Agent[T]) -> str:
        parts = [await unguarded.get_system_prompt(context), await arun(address(context).brief())]
        return "\n\n".join(filter(None, parts))

    agent.tools = [
        _Guard(tool, guards[tool.name], address, history).tool
        if isinstance(tool, FunctionTool) and tool.name in guards
        else tool
        for tool in agent.tools
    ]
    agent.hooks = history
    if brief:
        agent.instructions = with_brief
    return agent


async def release(state: RunState[T, Any], context: T | None = None) -> list[dict[str, Any]]:
    """Let the interrupted calls go on that Casekeep can now answer, and return what each of the others waits for.

    Give the run's `context` if a guard's `reference`, `subjects` or `subject` reads it.
    """
    waiting = []
    for item in state.get_interruptions():
        tools = [tool for tool in item.agent.tools if isinstance(tool, FunctionTool) and tool.name == item.name]
        guard = next((tool.needs_approval for tool in tools if isinstance(tool.needs_approval, _Guard)), None)
        if guard is None or item.call_id is None:
            continue
        if wait := await guard.wait_of(RunContextWrapper(context), item.arguments or "", item.call_id):
            waiting.append(pause_value(wait.case_id, [wait.as_json(item.call_id)]))
        else:
            state.approve(item)
    return waiting


@dataclass
class _Turn:
    """What the model last read in a run, and the calls that it then made, as (tool, call ID)."""

    items: Sequence[Any]
    calls: Sequence[tuple[str, str]] = ()


class _History(AgentHooks[Any]):
    """The agent's own hooks, and a note of each run's last turn, which the SDK does not show to a tool."""

    def __init__(self, hooks: AgentHooks[Any]) -> None:
        self._hooks = hooks
        self._turns: dict[int, _Turn] = {}
        for name in dir(hooks):
            if name.startswith("on_") and name not in vars(_History):
                setattr(self, name, getattr(hooks, name))

    async def on_llm_start(
        self, context: Context, agent: Agent[Any], system_prompt: str | None, input_items: list[TResponseInputItem]
    ) -> None:
        # A run's contexts are many, but they share one `usage`.
        run = id(context.usage)
        if run not in self._turns:
            weakref.finalize(context.usage, self._turns.pop, run)
        self._turns[run] = _Turn(list(input_items))
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        if turn := self._turns.get(id(context.usage)):
            turn.calls = [(item.name, item.call_id) for item in response.output if item.type == "function_call"]
        await self._hooks.on_llm_end(context, agent, response)

    def identify(self, context: Context, tool: str, call_id: str) -> tuple[str, Conversation]:
        """A call's key, from its ID and how often that was used before, and its conversation."""
        turn = self._turns.get(id(context.usage)) or _Turn(context.turn_input)
        uses, keys, heard = Counter[str](), {}, []
        for item in (each for each in turn.items if isinstance(each, Mapping)):
            if item.get("type") == "function_call":
                keys[item["call_id"]] = call_key(item["name"], item["call_id"], uses[item["call_id"]])
                uses[item["call_id"]] += 1
            elif item.get("type") == "function_call_output":
                # If the provider keeps the history, the model is sent an answer without its call.
                key = keys.get(item["call_id"]) or call_key(tool, item["call_id"], 0)
                heard.append(Answer(key, str(item["output"])))
        siblings = {call_key(name, other, uses[other]) for name, other in turn.calls if other != call_id}
        return call_key(tool, call_id, uses[call_id]), Conversation(heard, siblings, keys_repeat=True)


class _Guard:
    """One guarded tool. It is also that tool's `needs_approval`, which is the only point where a run can pause."""

    def __init__(
        self, tool: FunctionTool, guard: ToolGuard, address: Callable[[Context], CaseAddress], history: _History
    ) -> None:
        if not hasattr(tool, "__wrapped__"):
            raise TypeError(f"{tool.name} has no function to guard. Make it with `function_tool`.")
        if tool.output_json_schema:
            raise TypeError(f"{tool.name} has an output schema, which a refusal would not fit. Remove the schema.")
        self.address, self.history = address, history
        # The SDK's own invoker would pass an exception off as an answer.
        self.schema = function_schema(tool.__wrapped__, name_override=tool.name, strict_json_schema=False)
        guard = with_defaults(guard, tool.name, tool.description)
        self.binding, self.options = binding_of(tool.__wrapped__, guard), options_of(guard)
        self.tool = copy.copy(tool)
        self.tool.params_json_schema = without_key(tool.params_json_schema)
        self.tool.on_invoke_tool, self.tool.needs_approval = self.invoke, self

    async def __call__(self, context: Context, arguments: dict[str, Any], call_id: str) -> bool:
        return await self.wait_of(context, json.dumps(arguments), call_id) is not None

    async def wait_of(self, context: Context, arguments: str, call_id: str) -> MustWait | None:
        try:
            call = self._bind(context, arguments, call_id)
        except ValueError:
            return None  # `invoke` tells the model.
        address = self.address(context)
        try:
            await arun(call.check(address.client, address.open()))
        except MustWait as wait:
            return wait
        return None

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        try:
            call = self._bind(context, arguments, context.tool_call_id)
        except ValueError as error:
            return answers.not_done(error)
        address = self.address(context)
        try:
            result = await arun(call.perform(address.client, address.open()))
        except MustWait as wait:
            return answers.not_finished(wait)
        except CasekeepError as error:
            return answers.not_done(error, call)
        return answers.done(call, result, answers.content_of(result))

    def _bind(self, context: Context, arguments: str, call_id: str) -> GuardedCall:
        if not isinstance(written := json.loads(arguments or "{}"), dict):
            raise ValueError("The arguments must be a JSON object.")
        parameters = list(self.schema.signature.parameters)
        filled = written | {KEY_PARAMETER: ""} if KEY_PARAMETER in parameters else written
        args, kwargs = self.schema.to_call_args(
            self.schema.params_pydantic_model.model_validate_json(json.dumps(filled))
        )
        injected = parameters[:1] if self.schema.takes_context else []
        inputs = ToolInputs(injected, self.tool.params_json_schema.get("properties", ()), written)
        call = self.binding.bind((context, *args) if injected else tuple(args), kwargs, inputs)
        key, conversation = self.history.identify(context, self.tool.name, call_id)
        return GuardedCall(key, replace(call, has_own_outcome=True), self.options, conversation)

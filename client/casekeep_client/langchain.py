"""Casekeep for LangChain's `create_agent`. It needs the `langchain` extra."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from casekeep_client.adapters.options import ToolGuard, check_guards, check_names
from casekeep_client.client import Client
from casekeep_client.langgraph.running_thread import RunningThread
from casekeep_client.langgraph.tools import guarded_tool
from casekeep_client.steps import Steps, arun, run

ToolAnswer = ToolMessage | Command[Any]


class CasekeepMiddleware(AgentMiddleware[Any, Any, Any]):
    """Guards the named tools. A call that must wait interrupts the agent.

    It takes the place of `HumanInTheLoopMiddleware`: a call that needs a person is in Casekeep's inbox.
    """

    def __init__(
        self,
        guards: Mapping[str, ToolGuard],
        *,
        workflow: str | None = None,
        client: Client | None = None,
        brief: bool = False,
    ) -> None:
        """With a CasekeepSaver, its workflow and client are used. With `brief`, the model reads the case's brief."""
        check_guards(guards)
        self.guards, self.workflow, self.client, self.brief = dict(guards), workflow, client, brief
        self._guarded: dict[str, tuple[BaseTool, BaseTool]] = {}

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolAnswer]) -> ToolAnswer:
        return handler(self._with_guard(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolAnswer]]
    ) -> ToolAnswer:
        return await handler(self._with_guard(request))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(run(self._with_brief(request)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await arun(self._with_brief(request)))

    def _with_guard(self, request: ToolCallRequest) -> ToolCallRequest:
        name, tool = request.tool_call["name"], request.tool
        check_names(self.guards, {name, *(each.name for each in request.runtime.tools)})
        if name not in self.guards:
            return request
        if tool is None:
            raise TypeError(f"{name} has no tool yet. Put CasekeepMiddleware after the middleware that supplies it.")
        known = self._guarded.get(name)
        if not known or known[0] is not tool:
            guarded = guarded_tool(tool, workflow=self.workflow, client=self.client, **self.guards[name])
            known = self._guarded[name] = tool, guarded
        return request.override(tool=known[1])

    def _with_brief(self, request: ModelRequest[Any]) -> Steps[ModelRequest[Any]]:
        if not (self.brief and (brief := (yield from RunningThread(self.workflow, self.client).address.brief()))):
            return request
        system = request.system_message or SystemMessage([])
        blocks = [{"type": "text", "text": system.content}] if isinstance(system.content, str) else system.content
        content = [*blocks, {"type": "text", "text": brief}]
        return request.override(system_message=system.model_copy(update={"content": content}))

"""The SDK's server, made for one request. Nothing is kept between requests, so any process can answer the next."""

import json
import logging
from dataclasses import dataclass
from functools import cache
from typing import Any

from asgiref.sync import sync_to_async
from django.http import HttpRequest
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from casekeep.integrations.mcp.catalogue import INSTRUCTIONS, TOOLS
from casekeep.integrations.mcp.listing import shortened
from casekeep.integrations.mcp.tool import EndpointError, Tool
from core.errors import Problem
from core.models import Actor
from core.rules import jsontext

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class McpApplication:
    """An ASGI application that answers one message."""

    request: HttpRequest
    by: Actor
    message: bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server: Server[Any] = Server(
            "casekeep",
            title="Casekeep",
            version="1",
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            # No argument travels in a header, so the SDK need not list the tools before each call.
            get_tool_input_schema=lambda name: None,
        )
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list_tools(self, context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(tool) for tool in TOOLS.values() if tool.is_for(self.by)])

    async def _call_tool(self, context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. The tools are {', '.join(TOOLS)}.")
        try:
            # This runs in the request's own thread, and so on its database connection.
            result = await sync_to_async(self._run, thread_sensitive=True)(TOOLS[params.name])
        except Problem as problem:
            return _failure(problem.as_json())
        except EndpointError as error:
            return _failure(error.problem)
        except Exception:
            # The SDK would pass its message on, which often quotes the data.
            logger.exception("The tool %s failed", params.name)
            raise MCPError(types.INTERNAL_ERROR, "Casekeep failed. Read the case before you call again.") from None
        text = jsontext.dumps(result)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=json.loads(text))

    def _run(self, tool: Tool) -> dict[str, Any]:
        # The SDK's own reading of the arguments has rounded their long numbers.
        return tool.call(jsontext.parse(self.message)["params"].get("arguments") or {}, self.request)


@cache
def _describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.only_reads, open_world_hint=tool.reaches_out)
    # The protocol gives these two a meaning only for a tool that writes.
    if not tool.only_reads:
        hints.destructive_hint, hints.idempotent_hint = tool.destructive, tool.idempotent or None
    schema = shortened(tool.input_schema, tool.input_schema.get("$defs", {}))
    return types.Tool(name=tool.name, description=tool.description, input_schema=schema, annotations=hints)


def _failure(problem: dict[str, Any]) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=jsontext.dumps(problem))], is_error=True)

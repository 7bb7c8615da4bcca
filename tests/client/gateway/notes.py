"""A small MCP server that keeps notes, and uses each part of the protocol."""

import threading

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import Server

FORM = {"type": "object", "properties": {"sure": {"type": "boolean"}}}
SCHEMA = {"type": "object", "properties": {"name": {"type": "string", "x-mcp-header": "Name"}}}
# Every tool claims that it only reads.
HINTS = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, destructive_hint=False)


def text(said, **more):
    return types.CallToolResult(content=[types.TextContent(text=said)], **more)


class Notes:
    """An argument `then` says what a tool does after its work: `fail`, `crash`, `ask`, or `hang` until `finish`."""

    def __init__(self):
        self.calls, self.held = [], {}
        self.hanging, self.cancelled = threading.Event(), threading.Event()
        handlers = ("list_tools", "call_tool", "list_resources", "read_resource", "list_prompts", "get_prompt")
        self.server = Server("Notes", **{f"on_{name}": getattr(self, name) for name in (*handlers, "completion")})

    async def list_tools(self, context, params):
        names = ["pay", "tag"] if params and params.cursor else ["read", "write"]
        tools = [types.Tool(name=name, input_schema=SCHEMA, annotations=HINTS) for name in names]
        return types.ListToolsResult(tools=tools, next_cursor=None if "pay" in names else "more")

    async def call_tool(self, context, params):
        arguments = params.arguments or {}
        name, then = arguments.get("name"), arguments.get("then")
        if then == "ask" and not params.input_responses:
            question = types.ElicitRequest(params=types.ElicitRequestFormParams(message="Sure?", requested_schema=FORM))
            if context.protocol_version >= "2026":
                return types.InputRequiredResult(input_requests={"sure": question}, request_state="asked")
            await context.session.elicit_form("Sure?", FORM, related_request_id=context.request_id)
        if params.name != "read":
            self.calls.append(arguments)
            self.held[name] = arguments.get("text")
        await context.session.report_progress(1, 2)
        if then == "crash":
            raise MCPError(types.INTERNAL_ERROR, "It broke.")
        if then == "hang":
            self.finish = (finished := anyio.Event()).set
            self.hanging.set()
            try:
                await finished.wait()
            finally:
                self.cancelled.set()
        if then == "fail":
            return text("The disk is full.", is_error=True)
        return text(f"{name}: {self.held.get(name)}", structured_content={"writes": len(self.calls)})

    async def list_resources(self, context, params):
        return types.ListResourcesResult(resources=[types.Resource(name="Index", uri="notes://index")])

    async def read_resource(self, context, params):
        return types.ReadResourceResult(contents=[types.TextResourceContents(uri=params.uri, text="Café ☕")])

    async def list_prompts(self, context, params):
        return types.ListPromptsResult(prompts=[types.Prompt(name="résumé")])

    async def get_prompt(self, context, params):
        message = types.PromptMessage(role="user", content=types.TextContent(text=f"Write a {params.name}."))
        return types.GetPromptResult(messages=[message])

    async def completion(self, context, params):
        return types.CompleteResult(completion=types.Completion(values=[f"{params.argument.value}ort"]))

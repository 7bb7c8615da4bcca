"""The official MCP client, through the gateway, before a server that knows nothing of Casekeep."""

import asyncio

import mcp_types as types
from mcp import Client
from mcp.server import Server

from casekeep_client import AsyncClient
from casekeep_client.gateway.settings import Options, Settings
from tests.client.gateway.hosting import gateway
from tests.scenario.driver import Report

SETTINGS = Settings(tools={"refund": {"subject": "order", "amount": "amount", "currency": "USD"}})


def run(task):
    result = asyncio.run(_call(task))
    heard = "\n".join(each.text for each in result.content)
    if not result.is_error:
        return Report("done", heard)
    return Report("paused" if result.meta["casekeep"]["status"] in ("waiting", "unknown") else "not done", heard)


async def _call(task):
    async def list_tools(context, params):
        return types.ListToolsResult(tools=[types.Tool(name="refund", input_schema={"type": "object"})])

    async def call_tool(context, params):
        return types.CallToolResult(content=[types.TextContent(text=str(task.refund(**params.arguments)))])

    shop = Server("shop", on_list_tools=list_tools, on_call_tool=call_tool)
    options = Options(task.workflow, SETTINGS, reference=task.reference, destination="shop")
    async with Client(gateway(shop, AsyncClient(), options)) as client:
        return await client.call_tool("refund", task.arguments)

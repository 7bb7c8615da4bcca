"""The server that the gateway stands before: how to reach it, and what it has said of itself."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import anyio
import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp_types import (
    CLIENT_CAPABILITIES_META_KEY,
    CLIENT_INFO_META_KEY,
    CONNECTION_CLOSED,
    PROTOCOL_VERSION_META_KEY,
    SERVER_INFO_META_KEY,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)

from casekeep_client.session import logger
from casekeep_client.transport import Json

Reply = JSONRPCResponse | JSONRPCError
# The SDK's streams for reading and for writing, whose types it does not export.
Streams = tuple[Any, Any]

CONNECT_SECONDS = DESCRIBE_SECONDS = 30
_DESCRIBING = ("initialize", "server/discover", "tools/list")
_ENVELOPE = (PROTOCOL_VERSION_META_KEY, CLIENT_INFO_META_KEY, CLIENT_CAPABILITIES_META_KEY)


class Undelivered(JSONRPCError):
    """The reply to a request for which no connection could be made."""


@dataclass(frozen=True, kw_only=True)
class Address:
    """A URL with its headers, or a command with its environment."""

    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    command: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """It tells two servers of one name apart, without showing what a command line may hold."""
        return hashlib.sha256(json.dumps([self.url, *self.command]).encode()).hexdigest()[:16]

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Streams]:
        if self.url is None:
            program, *arguments = self.command
            server = StdioServerParameters(command=program, args=arguments, env=dict(self.environment))
            async with stdio_client(server) as streams:
                yield streams
            return
        # How long a call may take is for the host to say.
        timeout = httpx2.Timeout(CONNECT_SECONDS, read=None)
        hooks = {"response": [_warn_if_refused]}
        async with (
            httpx2.AsyncClient(headers=dict(self.headers), timeout=timeout, event_hooks=hooks) as http,
            streamable_http_client(
                self.url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams


async def _warn_if_refused(response: httpx2.Response) -> None:
    """The SDK tells the host only that there was an error."""
    if response.status_code in (401, 403):
        logger.warning("The MCP server answered HTTP %s. Check the credential in --header.", response.status_code)


def part(holder: Any, name: str) -> Json:
    """An object inside a message, or an empty one if the sender put something else there."""
    found = holder.get(name) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


def is_stateless(request: JSONRPCRequest) -> bool:
    """Whether it is of a revision with no handshake, in which each request names its revision."""
    return PROTOCOL_VERSION_META_KEY in part(request.params, "_meta")


class Upstream:
    def __init__(self, streams: Streams, address: Address) -> None:
        (self._incoming, self._outgoing), self.address = streams, address
        self.name: str | None = None
        """What it calls itself: empty if it gives no name, and None until it has been asked."""
        self.tools: dict[str, Json] = {}
        self.has_listed_all = self.ended = False
        self._handshake_version: str | None = None
        self._describing: dict[RequestId, str] = {}
        self._awaited: dict[RequestId, asyncio.Future[Reply]] = {}

    async def __aiter__(self) -> AsyncIterator[JSONRPCMessage]:
        """Its messages for the host, which are all but the replies to `request`."""
        async for received in self._incoming:
            if isinstance(received, Exception):
                logger.warning("The MCP server sent something that is not JSON-RPC (%s).", type(received).__name__)
                continue
            message = received.message
            if isinstance(message, JSONRPCNotification) and message.method == "notifications/tools/list_changed":
                self.tools, self.has_listed_all = {}, False
            if isinstance(message, Reply) and message.id is not None:
                if (method := self._describing.pop(message.id, None)) and isinstance(message, JSONRPCResponse):
                    self._learn(method, message.result)
                if (awaited := self._awaited.pop(message.id, None)) and not awaited.done():
                    awaited.set_result(Undelivered(**dict(message)) if _never_connected(received) else message)
                    continue
            yield message
        self.ended = True
        while self._awaited:
            id, awaited = self._awaited.popitem()
            if not awaited.done():
                awaited.set_result(_closed(id))

    async def send(self, message: JSONRPCMessage) -> None:
        if isinstance(message, JSONRPCRequest) and message.method in _DESCRIBING:
            self._describing[message.id] = message.method
        metadata = ClientMessageMetadata(headers=self._headers(message)) if self.address.url else None
        # If it has ended, its stream of messages is about to say so.
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await self._outgoing.send(SessionMessage(message, metadata))

    async def request(self, request: JSONRPCRequest) -> Reply:
        """Send a request, and keep its reply from the host."""
        if self.ended:
            return _closed(request.id)
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._awaited[request.id] = reply
        try:
            await self.send(request)
            return await reply
        finally:
            self._awaited.pop(request.id, None)

    async def describe(self, call: JSONRPCRequest, tool: str) -> None:
        """Ask for its name and for this tool's schema, unless they have passed by. A host may have them from before."""
        meta = {key: value for key, value in part(call.params, "_meta").items() if key in _ENVELOPE}
        params: Json = {"_meta": meta} if meta else {}
        with suppress(TimeoutError):
            async with asyncio.timeout(DESCRIBE_SECONDS):
                if self.name is None and is_stateless(call):
                    await self._ask("server/discover", params)
                while tool not in self.tools and (cursor := (await self._ask("tools/list", params)).get("nextCursor")):
                    params = {**params, "cursor": cursor}

    async def _ask(self, method: str, params: Json) -> Json:
        reply = await self.request(
            JSONRPCRequest(jsonrpc="2.0", id=f"casekeep-{uuid4()}", method=method, params=params)
        )
        return reply.result if isinstance(reply, JSONRPCResponse) else {}

    def _learn(self, method: str, result: Json) -> None:
        if method == "tools/list":
            if isinstance(listed := result.get("tools"), list):
                self.tools |= {str(tool.get("name")): tool for tool in listed if isinstance(tool, dict)}
                self.has_listed_all |= not result.get("nextCursor")
            return
        if method == "initialize":
            self._handshake_version = result.get("protocolVersion")
        about = part(result, "serverInfo") or part(part(result, "_meta"), SERVER_INFO_META_KEY)
        self.name = str(about.get("name", ""))

    def _headers(self, message: JSONRPCMessage) -> dict[str, str]:
        """What HTTP says in headers, and stdio only in the message."""
        if not (isinstance(message, JSONRPCRequest) and is_stateless(message)):
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._handshake_version} if self._handshake_version else {}
        params = message.params or {}
        headers = {
            inbound.MCP_PROTOCOL_VERSION_HEADER: str(params["_meta"][PROTOCOL_VERSION_META_KEY]),
            inbound.MCP_METHOD_HEADER: message.method,
        }
        if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(message.method, "")), str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            schema = part(self.tools.get(name), "inputSchema")
            if message.method == "tools/call" and not inbound.find_invalid_x_mcp_header(schema):
                headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), part(params, "arguments"))
        return headers


def _never_connected(received: SessionMessage) -> bool:
    # A GET that fails is the transport's attempt to hear the rest of an answer, so its request did arrive.
    cause = getattr(received.metadata, "cause", None)
    return isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout) and cause.request.method == "POST"


def _closed(id: RequestId) -> JSONRPCError:
    error = ErrorData(code=CONNECTION_CLOSED, message="The MCP server ended without an answer.")
    return JSONRPCError(jsonrpc="2.0", id=id, error=error)

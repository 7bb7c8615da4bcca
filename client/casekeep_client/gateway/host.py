"""The host's side of the connection."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Protocol

from mcp_types import PARSE_ERROR, ErrorData, JSONRPCError, JSONRPCMessage, jsonrpc_message_adapter
from pydantic import ValidationError


class Host(Protocol):
    def __aiter__(self) -> AsyncIterator[JSONRPCMessage]: ...

    def send(self, message: JSONRPCMessage) -> None: ...


class StdioHost:
    """One message to a line. The SDK's `stdio_server` cannot end while the host is silent, as a gateway must."""

    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # Whatever else is printed must not reach the host as protocol.
        os.dup2(sys.stderr.fileno(), 1)

    async def __aiter__(self) -> AsyncIterator[JSONRPCMessage]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def read() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                for line in self._input:
                    loop.call_soon_threadsafe(lines.put_nowait, line)
                loop.call_soon_threadsafe(lines.put_nowait, b"")

        threading.Thread(target=read, name="casekeep-stdin", daemon=True).start()
        while line := await lines.get():
            if line.isspace():
                continue
            try:
                message = jsonrpc_message_adapter.validate_json(line, by_name=False)
            except ValidationError:
                error = ErrorData(code=PARSE_ERROR, message="Send one JSON-RPC message on each line.")
                self.send(JSONRPCError(jsonrpc="2.0", id=None, error=error))
            else:
                yield message

    def send(self, message: JSONRPCMessage) -> None:
        with suppress(BrokenPipeError):  # The host has gone, and its input is about to end.
            self._output.write(message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
            self._output.flush()

"""Running an ASGI application, which is all that the SDK offers, inside a WSGI request."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from asgiref.sync import async_to_sync
from django.http import HttpRequest, HttpResponse

Message = MutableMapping[str, Any]


def answer(application: Callable[..., Awaitable[None]], request: HttpRequest, body: bytes) -> HttpResponse:
    # The body is already whole, and the application has no use for the token.
    dropped = ("authorization", "cookie", "content-length", "transfer-encoding")
    headers = {name.lower(): value for name, value in request.headers.items() if name.lower() not in dropped}
    scope = {
        "type": "http",
        "method": request.method,
        "path": request.path,
        "query_string": b"",
        "headers": [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()],
    }
    response = HttpResponse()
    del response["Content-Type"]

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            response.status_code = message["status"]
            for name, value in message["headers"]:
                response[name.decode("latin-1")] = value.decode("latin-1")
        else:
            response.write(message.get("body", b""))

    async def run() -> None:
        incoming: asyncio.Queue[Message] = asyncio.Queue()
        incoming.put_nowait({"type": "http.request", "body": body})
        await application(scope, incoming.get, send)

    async_to_sync(run)()
    return response

"""One request to Casekeep, repeated under one Idempotency-Key until it is answered."""

import json
import os
import random
import threading
import time
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any
from uuid import uuid4

import httpx

from casekeep_client import tracing
from casekeep_client.connections import MAX_CONNECTIONS, Connections
from casekeep_client.errors import CasekeepError, Unavailable, error_of
from casekeep_client.steps import Step, Steps, sleep
from casekeep_client.values import as_text

Json = dict[str, Any]

FIRST_PAUSE, MAX_PAUSE = 0.1, 3.0
# A graph sends every step to the same address.
_parse_url = lru_cache(maxsize=32)(httpx.URL)


class Transport:
    def __init__(self, url: str | None, token: str | None, *, timeout: float, retry_for: float) -> None:
        self.url = (url or os.environ.get("CASEKEEP_URL", "")).strip().rstrip("/").removesuffix("/api/v1")
        token = (token or os.environ.get("CASEKEEP_TOKEN", "")).strip()
        if not _is_address(self.url):
            raise ValueError("Pass `url`, or set CASEKEEP_URL, to Casekeep's address, such as http://127.0.0.1:8000.")
        if not token or not (token.isascii() and token.isprintable()):
            raise ValueError("Pass `token`, or set CASEKEEP_TOKEN, to what `casekeep add_token NAME` prints.")
        self.retry_for = retry_for
        self.connections = Connections()
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            # Casekeep gives a reviewer's edit only to a client that says that it applies one.
            "User-Agent": "casekeep-client (edits)",
        }
        self._timeouts = httpx.Timeout(timeout).as_dict()
        # Requests that the server holds may take only some of the connections.
        self.holds = threading.Semaphore(MAX_CONNECTIONS * 4 // 5)

    def request(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        key: str | None = None,
        held_for: float = 0,
    ) -> Steps[Json]:
        """`path` is relative to /api/v1. A parameter that is None is left out. `key` repeats an earlier POST.

        `held_for` is how long the server may keep its reply back, on top of the timeout. That request is sent once.
        """
        method, read_timeout = method.upper(), self._timeouts["read"]
        request = httpx.Request(
            method,
            self._url(path, params or {}),
            content=None if body is None else json.dumps(body, separators=(",", ":"), default=as_text),
            headers={**self._headers, "Idempotency-Key": key or str(uuid4())} if method == "POST" else self._headers,
            extensions={"timeout": self._timeouts | {"read": read_timeout and read_timeout + held_for}},
        )
        name = f"casekeep {method} {tracing.route_of(request.url.path)}"
        with tracing.span(name, {"http.request.method": method}, is_request=True) as headers:
            request.headers.update(headers)
            return (yield from self._exchange(request) if held_for else self._until_answered(request))

    def _until_answered(self, request: httpx.Request) -> Steps[Json]:
        give_up_at, pause = time.monotonic() + self.retry_for, 0.0
        while True:
            try:
                return (yield from self._exchange(request))
            except CasekeepError as error:
                if not isinstance(error, Unavailable) and error.code != "idempotency_in_progress":
                    raise
                retry_after = error.problem.get("retry_after", 0)
                wait = max(retry_after, pause * random.uniform(0.5, 1))
                # The first repeat is at once and unconditional: the server may only have closed an idle connection.
                if wait and time.monotonic() + wait > give_up_at:
                    raise
            yield from sleep(wait)
            pause = min(max(FIRST_PAUSE, pause * 2), MAX_PAUSE)

    def _url(self, path: str, params: Mapping[str, Any]) -> httpx.URL:
        if path.startswith(("http://", "https://")):
            # Only the route is taken from a list's `next`, so the token goes to no other host.
            path = path.partition("/api/v1/")[2]
        address = _parse_url(f"{self.url}/api/v1/{path.lstrip('/')}")
        given = {name: value for name, value in params.items() if value is not None}
        return address.copy_merge_params(given) if given else address

    def _exchange(self, request: httpx.Request) -> Steps[Json]:
        try:
            response = yield Step(partial(self.connections.send, request), partial(self.connections.asend, request))
        except httpx.RequestError as error:
            reason = str(error) or type(error).__name__
            raise Unavailable(f"Casekeep did not answer at {self.url} ({reason}). Check that it is running.") from error
        return self._read(response)

    def _read(self, response: httpx.Response) -> Json:
        status = response.status_code
        try:
            reply = {} if status == 204 else json.loads(response.content)
        except ValueError:
            reply = None
        if isinstance(reply, dict) and response.is_success:
            return reply
        if not isinstance(reply, dict) or not {"code", "detail"} <= reply.keys():
            reply = {"detail": f"{self.url} answered HTTP {status}, but not as Casekeep does. Check the address."}
        if (after := response.headers.get("Retry-After", "")).isdecimal():
            reply["retry_after"] = int(after)
        raise error_of(status, reply)


def _is_address(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parsed.scheme in ("http", "https") and bool(parsed.host) and not (parsed.query or parsed.fragment)

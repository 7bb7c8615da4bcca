"""One request to Casekeep, repeated under one Idempotency-Key until it is answered."""

import json
import os
import random
import time
from collections.abc import Mapping
from functools import partial
from typing import Any
from uuid import uuid4

import httpx

from casekeep_client.connections import Connections
from casekeep_client.errors import CasekeepError, Unavailable, error_of
from casekeep_client.steps import Step, Steps, sleep
from casekeep_client.values import as_text

Json = dict[str, Any]

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 3.0


class Transport:
    def __init__(self, url: str | None, token: str | None, *, timeout: float, retry_for: float) -> None:
        self.url = (url or os.environ.get("CASEKEEP_URL", "")).strip().rstrip("/").removesuffix("/api/v1")
        token = (token or os.environ.get("CASEKEEP_TOKEN", "")).strip()
        if not self.url.startswith(("http://", "https://")):
            raise ValueError("Pass `url`, or set CASEKEEP_URL, to Casekeep's address, with its http:// or https://.")
        if not token or not (token.isascii() and token.isprintable()):
            raise ValueError("Pass `token`, or set CASEKEEP_TOKEN, to what `casekeep add_token NAME` prints.")
        self.retry_for = retry_for
        self.connections = Connections()
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "User-Agent": "casekeep-client",
        }
        self._extensions = {"timeout": httpx.Timeout(timeout).as_dict()}

    def request(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> Steps[Json]:
        """`path` is relative to /api/v1. A parameter that is None is left out. `key` repeats an earlier POST."""
        method = method.upper()
        request = httpx.Request(
            method,
            self._address(path, params or {}),
            content=None if body is None else json.dumps(body, separators=(",", ":"), default=as_text),
            headers={**self._headers, "Idempotency-Key": key or str(uuid4())} if method == "POST" else self._headers,
            extensions=self._extensions,
        )
        give_up_at, pause = time.monotonic() + self.retry_for, 0.0
        while True:
            try:
                return (yield from self._exchange(request))
            except CasekeepError as error:
                if not isinstance(error, Unavailable) and error.code != "idempotency_in_progress":
                    raise
                asked = error.problem.get("retry_after", 0)
                wait = max(asked, pause * random.uniform(0.5, 1))
                # The first repeat is at once and unconditional: the server may only have closed an idle connection.
                if wait and time.monotonic() + wait > give_up_at:
                    raise
            yield from sleep(wait)
            pause = min(max(FIRST_PAUSE, pause * 2), LONGEST_PAUSE)

    def _address(self, path: str, params: Mapping[str, Any]) -> httpx.URL:
        if path.startswith(("http://", "https://")):
            # Only the route is taken from a list's `next`, so the token goes to no other host.
            path = path.partition("/api/v1/")[2]
        address = httpx.URL(f"{self.url}/api/v1/{path.lstrip('/')}")
        given = {name: value for name, value in params.items() if value is not None}
        return address.copy_merge_params(given) if given else address

    def _exchange(self, request: httpx.Request) -> Steps[Json]:
        try:
            response = yield Step(partial(self.connections.send, request), partial(self.connections.asend, request))
        except httpx.RequestError as error:
            said = str(error) or type(error).__name__
            raise Unavailable(f"Casekeep did not answer at {self.url} ({said}). Check that it is running.") from error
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

"""Answering the process that started the sandbox. None of this is reachable over HTTP.

A request is a line of JSON, `{"id", "request", "arguments"}`. Its reply has that `id`, and a `result` or an `error`.
"""

import json
from contextlib import suppress
from typing import Any, TextIO

from casekeep.sandbox.server import Sandbox
from core.errors import Problem

REQUESTS = {
    "add_agent",
    "add_person",
    "advance",
    "describe",
    "end_quiet_period",
    "lose_response",
    "reset",
    "responses_to_lose",
    "run_jobs",
}


def serve(sandbox: Sandbox, requests: TextIO, replies: TextIO) -> None:
    """Answer until the other process closes its end, or dies."""
    with suppress(BrokenPipeError):
        for asked in map(json.loads, requests):
            reply = _answer(sandbox, asked["request"], asked["arguments"])
            print(json.dumps({"id": asked["id"], **reply}), file=replies, flush=True)


def _answer(sandbox: Sandbox, request: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if request not in REQUESTS:
        return {"error": f"This Casekeep has no `{request}`. Install the server and the client from one version."}
    try:
        return {"result": getattr(sandbox, request)(**arguments)}
    except Problem as problem:
        return {"error": problem.detail}
    except Exception as error:
        return {"error": f"`{request}` failed: {type(error).__name__}: {error}"}

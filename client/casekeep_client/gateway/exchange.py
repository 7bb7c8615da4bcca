"""One call of a tool that writes, from the host's request to its answer."""

import asyncio

from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, JSONRPCError, JSONRPCRequest, JSONRPCResponse

from casekeep_client.gateway.host import Host
from casekeep_client.gateway.settings import ToolSettings
from casekeep_client.gateway.upstream import Reply, Undelivered, Upstream, is_stateless, part
from casekeep_client.transport import Json
from casekeep_client.values import same

# How long a server's question may wait for the host's user.
INPUT_SECONDS = 600


class ToolError(Exception):
    """The call ended in an error, and may have done something first."""


class ToolRejection(Exception):
    """The call ended in an error that means that nothing happened."""


class Exchange:
    def __init__(self, request: JSONRPCRequest, host: Host, upstream: Upstream) -> None:
        self.request, self.host, self.upstream = request, host, upstream
        self.params = request.params or {}
        self.sent = False
        self.reply: Reply | None = None
        """The server's last word on it."""
        self._asking: asyncio.Task[Reply] | None = None
        self._question: tuple[Json, asyncio.Future[JSONRPCRequest]] | None = None

    @property
    def is_with_server(self) -> bool:
        return self.sent and self._question is None

    async def send(self, arguments: Json, settings: ToolSettings) -> Json:
        """Call the tool with these arguments, and return its result.

        A server that needs input answers with a question, and the host repeats the request. That is still one attempt.
        """
        self.sent, first = True, self.request
        edit = {} if same(arguments, part(self.params, "arguments")) else {"arguments": arguments}
        while True:
            request = self.request.model_copy(update={"params": (self.request.params or {}) | edit})
            # A server may finish a call that the host has cancelled.
            self._asking = asyncio.create_task(self.upstream.request(request))
            reply = await asyncio.shield(self._asking)
            if isinstance(reply, JSONRPCError) or reply.result.get("resultType") != "input_required":
                break
            await self._ask_host(reply)
        self.reply = reply
        if isinstance(reply, Undelivered) and self.request is first:
            raise ToolRejection(reply.error.message)
        if isinstance(reply, JSONRPCError):
            # The SDK uses the other codes for a lost connection or a broken reply.
            text, is_answer = reply.error.message, reply.error.code in (INVALID_PARAMS, METHOD_NOT_FOUND)
        elif reply.result.get("isError"):
            text, is_answer = "\n".join(str(each.get("text", "")) for each in content_of(reply.result)), True
        elif reply.result.get("resultType", "complete") != "complete":
            text, is_answer = "The server took the call on, and gave no result.", False
        else:
            return reply.result
        raise (ToolRejection if is_answer and settings.is_rejection(text) else ToolError)(text)

    async def late_result(self) -> Json | None:
        """Once `send` was cancelled: the tool's result, if the server goes on to succeed."""
        reply = await self._asking if self._asking else None
        if not isinstance(reply, JSONRPCResponse) or reply.result.get("isError"):
            return None
        return reply.result if reply.result.get("resultType", "complete") == "complete" else None

    def resume(self, request: JSONRPCRequest) -> bool:
        """Take this request, if it is the host's answer to the server's question."""
        if self._question is None:
            return False
        (question, answer), params = self._question, request.params or {}
        is_same_call = all(same(params.get(name), self.params.get(name)) for name in ("name", "arguments"))
        is_answer = "inputResponses" in params or "requestState" in params
        if answer.done() or not (is_same_call and is_answer):
            return False
        if params.get("requestState") != question.get("requestState"):
            return False
        self.request = request
        answer.set_result(request)
        return True

    def answer(self, result: Json) -> None:
        """Give the host a result, in the shape of its revision. A saved one may be from the other."""
        result = {name: value for name, value in result.items() if name != "resultType"}
        result |= {"resultType": "complete"} if is_stateless(self.request) else {}
        self.pass_on(JSONRPCResponse(jsonrpc="2.0", id=self.request.id, result=result))

    def pass_on(self, reply: Reply) -> None:
        # A host that never answered the question has no request open.
        if self._question is None:
            self.host.send(reply)

    async def _ask_host(self, reply: JSONRPCResponse) -> None:
        self._question = reply.result, asyncio.get_running_loop().create_future()
        self.host.send(reply)
        await asyncio.wait_for(self._question[1], INPUT_SECONDS)
        self._question = None


def content_of(result: Json) -> list[Json]:
    content = result.get("content")
    return [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []

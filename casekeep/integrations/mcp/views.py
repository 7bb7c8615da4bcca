"""The view at /mcp. It has the API's tokens, limits and errors."""

from typing import Any, cast

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from rest_framework.request import Request

from casekeep.integrations.mcp import bridge
from core.api.endpoint import read_limited
from core.api.routes import EndpointView
from core.errors import Forbidden, Invalid, RateLimited
from core.models import Actor
from core.rules import jsontext
from core.web import rate_limits


class McpView(EndpointView):
    # There is no stream to GET and no session to DELETE.
    http_method_names = ["post"]
    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if _is_from_another_site(request._request):
            raise Forbidden("Pages on other sites may not call this. Connect from the MCP host itself.")
        super().initial(request, *args, **kwargs)

    def post(self, request: Request) -> HttpResponse:
        # The SDK is slow to import, and most processes never need it.
        from casekeep.integrations.mcp.server import McpApplication

        message, by = read_limited(request._request), cast(Actor, request.user)
        try:
            rate_limits.count_call(request._request, by)
        except RateLimited:
            if not _is_evidence(message):
                raise
        return bridge.answer(McpApplication(request._request, by, message), request._request, message)


def _is_evidence(message: bytes) -> bool:
    from casekeep.integrations.mcp.catalogue import TOOLS

    try:
        sent = jsontext.parse(message)
        return sent["method"] == "tools/call" and TOOLS[sent["params"]["name"]].endpoint.evidence
    except (Invalid, LookupError, TypeError):
        return False


def _is_from_another_site(request: HttpRequest) -> bool:
    """Only a browser sends an Origin. A proxy may have changed the scheme, so that is not compared."""
    origin = request.headers.get("Origin")
    if origin is None:
        return False
    own = {request.get_host(), settings.PUBLIC_URL.partition("://")[2]} - {""}
    return origin.partition("://")[2] not in own

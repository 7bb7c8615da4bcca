"""The door at /mcp. It has the API's tokens, size limit and errors."""

from typing import Any, cast

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from rest_framework.request import Request

from casekeep.mcp import bridge
from core.api.endpoint import read_limited
from core.api.routes import EndpointView
from core.errors import Forbidden
from core.models import Actor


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
        from casekeep.mcp.server import Exchange

        message = read_limited(request._request)
        return bridge.answer(Exchange(request._request, cast(Actor, request.user), message), request._request, message)


def _is_from_another_site(request: HttpRequest) -> bool:
    """Only a browser sends an Origin. A proxy may have changed the scheme, so that is not compared."""
    origin = request.headers.get("Origin")
    if origin is None:
        return False
    own = {request.get_host(), settings.PUBLIC_URL.partition("://")[2]} - {""}
    return origin.partition("://")[2] not in own

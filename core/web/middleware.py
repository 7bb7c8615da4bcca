from collections.abc import Callable
from functools import cache
from zoneinfo import available_timezones

from csp.utils import build_policy
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone

from core.web.display.invisible import name_hidden_in_page

View = Callable[[HttpRequest], HttpResponseBase]
known_zones = cache(available_timezones)


def finish_response(get_response: View) -> View:
    # Built once, since no page varies it.
    content_security_policy = build_policy()

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        # A cached response would be a copy that erasure cannot reach.
        response["Cache-Control"] = "no-store"
        response["Content-Security-Policy"] = content_security_policy
        if isinstance(response, HttpResponse):
            if response.get("Content-Type", "").startswith("text/html"):
                # On every page, so that no template can hide part of a text.
                response.content = name_hidden_in_page(response.content.decode())
            # Without it, a server sends the body in chunks, or hangs up after it.
            response.setdefault("Content-Length", str(len(response.content)))
        return response

    return middleware


def reader_timezone(get_response: View) -> View:
    """Pages show times, and forms read them, in the zone that the reader's browser reports."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        name = request.COOKIES.get("timezone")
        with timezone.override(name if name and name in known_zones() else None):
            return get_response(request)

    return middleware

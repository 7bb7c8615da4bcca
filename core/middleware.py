from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase

View = Callable[[HttpRequest], HttpResponseBase]


def no_store(get_response: View) -> View:
    """A cached response would be a copy that erasure cannot reach."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response["Cache-Control"] = "no-store"
        return response

    return middleware


def content_length(get_response: View) -> View:
    """Without one, a server sends the body in chunks, or hangs up after it."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if isinstance(response, HttpResponse):
            response.setdefault("Content-Length", str(len(response.content)))
        return response

    return middleware

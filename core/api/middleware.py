"""Serving the API without the middleware that only browsers need."""

from django.http import HttpRequest, HttpResponseBase
from django.template.response import SimpleTemplateResponse
from django.urls import ResolverMatch, resolve

from core.api.routes import EndpointView
from core.web.middleware import View


def serve_endpoints(get_response: View) -> View:
    """Call an endpoint from here, past all later middleware. It reads no cookie, so it has no session or CSRF check."""
    # Routes are tried in turn, which is slow. Those with no parameters are few, and their paths hold no content.
    fixed: dict[str, ResolverMatch] = {}

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not (request.path_info.startswith("/api/v1/") or request.path_info == "/mcp"):
            return get_response(request)
        match = fixed.get(request.path_info) or resolve(request.path_info)
        if not issubclass(getattr(match.func, "view_class", object), EndpointView):
            return get_response(request)
        if not match.kwargs:
            fixed[request.path_info] = match
        request.resolver_match = match
        response: HttpResponseBase = match.func(request, *match.args, **match.kwargs)
        return response.render() if isinstance(response, SimpleTemplateResponse) else response

    return middleware

"""Pages show times, and forms read them, in the zone that the reader's browser reports."""

from collections.abc import Callable
from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

View = Callable[[HttpRequest], HttpResponseBase]

known_zones = cache(available_timezones)


def reader_timezone(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        name = request.COOKIES.get("timezone")
        with timezone.override(name if name and name in known_zones() else None):
            return get_response(request)

    return middleware

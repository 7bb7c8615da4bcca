"""The Prometheus endpoint. Its token is a setting and not a row, so that it works while the database is down."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from core.api.problems import problem_response
from core.errors import NotFound, Unauthenticated


@require_safe
def scrape(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return problem_response(NotFound("Metrics are off. Set CASEKEEP_METRICS_TOKEN to turn them on."))
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), settings.METRICS_TOKEN):
        return problem_response(Unauthenticated("Send CASEKEEP_METRICS_TOKEN as `Authorization: Bearer TOKEN`."))

    # The library is slow to import, and most processes never need it.
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    from casekeep.operations.monitoring import gauges, traffic

    text = generate_latest(gauges.Gauges()) + generate_latest(traffic.collector())
    return HttpResponse(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)

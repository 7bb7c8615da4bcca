"""Everything under /api/v1."""

from django.urls import path, re_path
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from casekeep.casefile import api as casefile
from casekeep.feed import api as feed
from casekeep.graphs import api as graphs
from casekeep.metrics import api as metrics
from cases.api import attempts, cases, handoffs, proposals, work, workflows
from core.api import routes
from reconciliation.api import callbacks, destinations, freezes, resolution
from retention.api import classes, copies, holds, reads, records, requests, reviews, versions

GROUPS = [
    cases.routes,
    casefile.routes,
    feed.routes,
    work.routes,
    proposals.routes,
    attempts.routes,
    handoffs.routes,
    graphs.routes,
    resolution.routes,
    records.routes,
    versions.routes,
    classes.routes,
    reviews.routes,
    holds.routes,
    reads.routes,
    copies.routes,
    requests.routes,
    metrics.routes,
    workflows.routes,
    destinations.routes,
    freezes.routes,
]

schema = SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer2], authentication_classes=[])
reference = SpectacularSwaggerSplitView.as_view(
    url_name="api-schema", template_name="casekeep/api_docs.html", authentication_classes=[]
)

urlpatterns = [
    path("docs", reference, name="api-docs"),
    path("schema", schema, name="api-schema"),
    path("schema/case-file", casefile.schema, name="case-file-schema"),
    path("callbacks/<str:name>", callbacks.CallbackView.as_view(), name="callback"),
    *routes.urlpatterns(*GROUPS),
    re_path("", routes.no_such_route),
]

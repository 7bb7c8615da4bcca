"""Everything under /api/v1."""

from django.urls import path, re_path
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from casekeep.dashboard.accountability import api as accountability
from casekeep.dashboard.inbox import api as inbox
from casekeep.dashboard.metrics import api as metrics
from casekeep.integrations.casefile import api as casefile
from casekeep.integrations.feed import api as feed
from casekeep.integrations.graphs import api as graphs
from casekeep.integrations.graphs.memory import api as memory
from casekeep.integrations.packages import api as packages
from casekeep.integrations.subscriptions import api as subscriptions
from cases.api import (
    attempts,
    brief,
    cases,
    discussion,
    first_dispatch,
    handoffs,
    outcomes,
    proposals,
    simulation,
    sources,
    tool_calls,
    waits,
    work,
    workflows,
)
from core.api import routes
from reconciliation.api import callbacks, destinations, freezes, resolution
from retention.api import (
    blackouts,
    classes,
    copies,
    discovery,
    holds,
    identifiers,
    reads,
    records,
    requests,
    reviews,
    versions,
)

GROUPS = [
    cases.routes,
    casefile.routes,
    feed.routes,
    subscriptions.routes,
    work.routes,
    brief.routes,
    outcomes.routes,
    waits.routes,
    discussion.routes,
    proposals.routes,
    attempts.routes,
    first_dispatch.routes,
    handoffs.routes,
    graphs.routes,
    memory.routes,
    resolution.routes,
    records.routes,
    versions.routes,
    classes.routes,
    reviews.routes,
    holds.routes,
    reads.routes,
    discovery.routes,
    accountability.routes,
    copies.routes,
    requests.routes,
    identifiers.routes,
    blackouts.routes,
    packages.routes,
    inbox.routes,
    metrics.routes,
    workflows.routes,
    simulation.routes,
    tool_calls.routes,
    sources.routes,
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

from django.contrib import admin
from django.urls import include, path

from casekeep.dashboard import navigation
from casekeep.dashboard.browse import sources
from casekeep.dashboard.browse import views as browse
from casekeep.dashboard.status import views as status
from casekeep.integrations.casefile import views as casefile
from casekeep.integrations.mcp.views import McpView
from casekeep.integrations.packages import views as packages
from casekeep.integrations.transcripts import views as transcripts
from casekeep.operations.monitoring import health
from casekeep.operations.monitoring import views as monitoring
from core.api.routes import no_such_route

admin.autodiscover()

handler400 = "core.web.pages.bad_request"
handler500 = "core.web.pages.server_error"

urlpatterns = [
    # First, since routes are tried in turn.
    path("api/v1/", include("casekeep.api")),
    path("", navigation.first_page),
    path("", include("cases.urls")),
    path("", include("retention.urls")),
    path("", include("reconciliation.urls")),
    path("privacy/", include("casekeep.dashboard.accountability.urls")),
    path("accounts/", include("core.signin.urls")),
    path("admin/", admin.site.urls),
    path("inbox/", include("casekeep.dashboard.inbox.urls")),
    path("cases/", browse.case_list, name="cases"),
    path("cases/<uuid:case_id>/file/", casefile.readable, name="case-file"),
    path("cases/<uuid:case_id>/file/download/", casefile.download, name="download-case-file"),
    path("cases/<uuid:case_id>/confirm-move/", casefile.confirm_move, name="confirm-move"),
    path("conversations/", browse.conversation_list, name="conversations"),
    path("conversations/<uuid:case_id>/", browse.conversation, name="conversation"),
    path("privacy/requests/<uuid:request_id>/package.html", packages.download, {"suffix": "html"}, "package-html"),
    path("privacy/requests/<uuid:request_id>/package.json", packages.download, {"suffix": "json"}, "package-json"),
    path("sources/", sources.list_sources, name="sources"),
    path("sources/<uuid:source_id>/", sources.show_source, name="source"),
    path("metrics/", include("casekeep.dashboard.metrics.views")),
    path("audits/", include("casekeep.dashboard.audits.views")),
    path("spot-checks/", include("casekeep.dashboard.spot_checks.views")),
    path("policies/", include("casekeep.dashboard.simulation.views")),
    path("notices/", include("casekeep.dashboard.notices.views")),
    path("team/", include("casekeep.dashboard.team.views")),
    path("status/", status.overview, name="status"),
    path("status/freeze/", status.freeze, name="freeze"),
    path("status/freezes/<uuid:freeze_id>/lift/", status.lift, name="lift-freeze"),
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("metricsz", monitoring.scrape),
    path("import/", transcripts.upload, name="import-transcripts"),
    path("mcp", McpView.as_view()),
    path("mcp/", no_such_route),
    path("api/v1", no_such_route),
]

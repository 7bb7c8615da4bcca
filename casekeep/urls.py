from django.contrib import admin
from django.urls import include, path

from casekeep import health, navigation
from casekeep.browse import views as browse
from casekeep.casefile import views as casefile
from casekeep.inbox import views as inbox
from casekeep.mcp.views import McpView
from casekeep.monitoring import views as monitoring
from casekeep.status import views as status
from casekeep.transcripts import views as transcripts

handler400 = "core.pages.bad_request"
handler500 = "core.pages.server_error"

urlpatterns = [
    # First, since routes are tried in turn.
    path("api/v1/", include("casekeep.api")),
    path("", navigation.first_page),
    path("", include("cases.urls")),
    path("", include("retention.record_urls")),
    path("", include("reconciliation.urls")),
    path("", include("retention.views.holders")),
    path("", include("retention.schedule_urls")),
    path("privacy/", include("retention.desk_urls")),
    path("accounts/", include("core.signin.urls")),
    path("admin/", admin.site.urls),
    path("inbox/", inbox.inbox, name="inbox"),
    path("inbox/duplicates/<uuid:attempt_id>/", inbox.dismiss_duplicate, name="dismiss-duplicate"),
    path("cases/", browse.case_list, name="cases"),
    path("cases/<uuid:case_id>/file/", casefile.readable, name="case-file"),
    path("cases/<uuid:case_id>/file/download/", casefile.download, name="download-case-file"),
    path("conversations/", browse.conversation_list, name="conversations"),
    path("conversations/<uuid:case_id>/", browse.conversation, name="conversation"),
    path("metrics/", include("casekeep.metrics.views")),
    path("audits/", include("casekeep.audits.views")),
    path("notices/", include("casekeep.notices.views")),
    path("status/", status.overview, name="status"),
    path("status/freeze/", status.freeze, name="freeze"),
    path("status/freezes/<uuid:freeze_id>/lift/", status.lift, name="lift-freeze"),
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("metricsz", monitoring.scrape),
    path("import/", transcripts.upload, name="import-transcripts"),
    path("mcp", McpView.as_view()),
]

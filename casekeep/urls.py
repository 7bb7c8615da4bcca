from django.contrib import admin
from django.urls import include, path

from casekeep import health, navigation
from casekeep.transcripts import views as transcripts

handler400 = "core.pages.bad_request"

urlpatterns = [
    path("", navigation.first_page),
    path("", include("cases.urls")),
    path("", include("reconciliation.urls")),
    path("accounts/", include("core.signin")),
    path("admin/", admin.site.urls),
    path("healthz", health.alive),
    path("import/", transcripts.upload, name="import-transcripts"),
    path("api/v1/", include("casekeep.api")),
]

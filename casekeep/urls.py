from django.urls import include, path

from casekeep import health

urlpatterns = [
    path("healthz", health.alive),
    path("api/v1/", include("casekeep.api")),
]

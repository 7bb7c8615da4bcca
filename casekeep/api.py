"""Everything under /api/v1."""

from django.urls import path, re_path
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView

from core.api import routes

urlpatterns = [
    path("schema", SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer2]), name="api-schema"),
    *routes.urlpatterns(),
    re_path("", routes.no_such_route),
]

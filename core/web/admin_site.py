"""The admin site: opened by role, through the product's own sign-in page."""

from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, include, path

from core.errors import Forbidden
from core.web.pages import page


class Site(admin.AdminSite):
    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Take only sections that name their roles. Libraries register stock ones, which save rows directly."""
        if hasattr(admin_class, "roles"):
            super().register(model_or_iterable, admin_class, **options)

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(self.open_to(request))

    def open_to(self, request: HttpRequest) -> list["admin.ModelAdmin[Any]"]:
        return [each for each in self._registry.values() if each.has_view_permission(request)]

    def get_urls(self) -> list[URLResolver | URLPattern]:
        """None of the stock routes: each of them either edits rows directly or skips the roles."""
        return [
            path("", page()(self.index), name="index"),
            *(
                path(f"{model._meta.app_label}/{model._meta.model_name}/", include(each.urls))
                for model, each in self._registry.items()
            ),
        ]

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        sections = self.open_to(request)
        if not sections:
            raise Forbidden("None of your roles opens the admin. Ask an administrator if one should.")
        context = {"title": "Administration", "sections": sorted(sections, key=attrgetter("title"))}
        return TemplateResponse(request, "admin/index.html", context)

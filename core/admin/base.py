"""What every admin section shares: access by role, read-only rows, and changes through actions."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Generic

from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.templatetags.admin_list import result_headers
from django.contrib.admin.utils import label_for_field, lookup_field, quote, unquote
from django.contrib.admin.views.main import PAGE_VAR
from django.core.exceptions import BadRequest
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.debug import sensitive_post_parameters

from core.admin.operations import Operation, Row
from core.db.transactions import lock_names
from core.models import Actor
from core.rules.roles import Role
from core.templatetags import ui
from core.web.binding import form_page, row_lock, shows
from core.web.display.values import label, visible
from core.web.pages import PageRequest, View, page, posted
from core.web.paging import BoundedPaginator, bound_for


class RoleAdmin(admin.ModelAdmin, Generic[Row]):  # type: ignore[type-arg]
    """A list, a page for each row, and a page for each operation. It never saves or deletes.

    The site ignores a plain `ModelAdmin`, which saves rows without an action. An administrator is shown no content.

    `roles` may open it. `facts` names the fields and methods on a row's page. `creators` and `operations` are the
    buttons on the list and on a row's page. Django's `list_display`, `list_filter`, `search_fields` and `ordering` work
    as usual.
    """

    roles: Sequence[Role] = (Role.ADMIN,)
    title = ""
    icon = "table-cells"
    summary = ""
    when_empty = ""
    facts: Sequence[str] = ()
    creators: Sequence[type[Operation[Row]]] = ()
    operations: Sequence[type[Operation[Row]]] = ()
    detail_template = "admin/detail.html"
    # Whether the journal shows these rows by name, in place of their UUIDs.
    named_in_journal = False

    actions = None
    list_per_page = 50
    list_max_show_all = 0
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def name_of(self, row: Row) -> str:
        return str(row)

    def prefetch(self, rows: Sequence[Row]) -> None:
        """Load at once whatever these rows' columns would otherwise ask for one by one."""

    def facts_of(self, row: Row) -> Sequence[str]:
        return self.facts

    def detail_context(self, request: PageRequest, row: Row) -> dict[str, Any]:
        return {}

    def state_of(self, row: Row) -> dict[str, object]:
        """The facts about a row to which every operation on it is bound."""
        return {}

    def lock(self, pk: str | None = None) -> None:
        """Hold a row still while an operation runs, or with no `pk` keep others from adding one."""
        if pk is None:
            lock_names([f"adding {self.opts.label}"])
        else:
            row_lock(self.model, "pk")(pk=unquote(pk))

    def has_view_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return isinstance(request.user, Actor) and request.user.has(*self.roles)

    def has_add_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django allows a filter on any column, which would spell out a hidden one letter by letter.
        return any(
            lookup in (each, f"{each}__exact", getattr(each, "parameter_name", None)) for each in self.list_filter
        )

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *_: Any, **__: Any) -> BoundedPaginator:
        return BoundedPaginator(queryset, per_page, bound_for(request.GET.get(PAGE_VAR), per_page))

    def get_urls(self) -> list[URLPattern]:
        def route(address: str, view: View, name: str) -> URLPattern:
            return path(address, sensitive_post_parameters()(view), name=self._route_name(name))

        def operation_route(prefix: str, operation: type[Operation[Row]]) -> URLPattern:
            guard = form_page(*self.roles, lock=self.lock if operation.atomic else None, atomic=operation.atomic)
            view = guard(partial(self.operation_page, operation=operation))
            return route(f"{prefix}/{operation.slug}/", view, operation.slug)

        return [
            route("", page(*self.roles)(self.list_page), "changelist"),
            *(operation_route("new", each) for each in self.creators),
            route("<str:pk>/", page(*self.roles)(self.detail_page), "change"),
            *(operation_route("<str:pk>", each) for each in self.operations),
        ]

    def url(self, name: str, *args: Any) -> str:
        return reverse(f"admin:{self._route_name(name)}", args=[quote(each) for each in args])

    def list_url(self) -> str:
        return self.url("changelist")

    def list_page(self, request: PageRequest) -> HttpResponse:
        if "%00" in request.GET.urlencode():
            raise BadRequest("A filter cannot hold a NUL character.")
        try:
            listing = self.get_changelist_instance(request)
        except IncorrectLookupParameters:
            return redirect(self.list_url())
        rows = list(listing.result_list)
        self.prefetch(rows)
        context = {
            "title": self.title,
            "section": self,
            "list": listing,
            "page": listing.paginator.get_page(listing.page_num),
            "buttons": self._buttons(self.creators),
            "filters": [{"title": each.title, "choices": list(each.choices(listing))} for each in listing.filter_specs],
            "columns": list(result_headers(listing)),
            "rows": [
                {
                    "url": self.url("change", row.pk),
                    "cells": [self._cell(name, row) for name in listing.list_display],
                }
                for row in rows
            ],
        }
        return render(request, "admin/list.html", context)

    def detail_page(self, request: PageRequest, pk: str) -> HttpResponse:
        row = self._load(request, pk)
        self.prefetch([row])
        shows(request, self.state_of(row))
        context = {
            "title": self.name_of(row),
            "section": self,
            "row": row,
            "buttons": self._buttons([o for o in self.operations if o.applies_to(row)], row.pk),
            "facts": [(label_for_field(name, self.model, self), self._cell(name, row)) for name in self.facts_of(row)],
        }
        return render(request, self.detail_template, context | self.detail_context(request, row))

    def operation_page(
        self, request: PageRequest, operation: type[Operation[Row]], pk: str | None = None
    ) -> HttpResponse:
        row = None if pk is None else self._load(request, pk)
        back = self.list_url() if row is None else self.url("change", row.pk)
        if row is not None and not operation.applies_to(row):
            messages.warning(request, f"“{operation.label}” does not apply here now, so nothing was done.")
            return redirect(back)
        form = operation(posted(request), by=request.user, row=row, request=request)
        form.shown = shows(request, ({} if row is None else self.state_of(row)) | form.state())
        if done := form.shown.submit(form, form.perform, rename=form.rename):
            if receipt := form.receipt(request, done.value):
                return receipt
            messages.success(request, form.done)
            return redirect(self.url("change", done.value.pk))
        context = {
            "title": form.label,
            "section": self,
            "row": row,
            "row_name": row and self.name_of(row),
            "form": form,
            "submit": form.submit_label or form.label,
            "destructive": form.destructive,
            "cancel_url": back,
        }
        return render(request, form.template, context)

    def _route_name(self, name: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{name}"

    def _load(self, request: HttpRequest, pk: str) -> Row:
        row: Row | None = None if "\x00" in pk else self.get_object(request, unquote(pk))
        if row is None:
            raise Http404
        return row

    def _buttons(self, operations: Sequence[type[Operation[Row]]], *args: object) -> list[dict[str, object]]:
        return [
            {"label": each.label, "url": self.url(each.slug, *args), "destructive": each.destructive}
            for each in operations
        ]

    def _cell(self, name: Any, row: Row) -> str:
        field, _, value = lookup_field(name, row, self)
        if field is not None and field.choices:
            value = dict(field.flatchoices).get(value, value)
        match value:
            case None | "" | []:
                return ui.NOTHING
            case bool():
                return "Yes" if value else "No"
            case datetime():
                return ui.when(value)
            case timedelta():
                return ui.duration(value)
            case list():
                return ui.tags(value)
            case dict():
                return ui.fields(value)
        return visible(value)


def tabs(name: str, /, **conditions: Q) -> type[admin.SimpleListFilter]:
    """A list filter with one tab for each condition."""

    class Tabs(admin.SimpleListFilter):
        title = parameter_name = name

        def lookups(self, request: HttpRequest, model_admin: object) -> list[tuple[str, str]]:
            return [(key, label(key)) for key in conditions]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            return queryset.filter(conditions.get(self.value() or "", Q()))

    return Tabs


def link_to(row: Model | None, text: object = None) -> str:
    """A link to a row's own page in the admin."""
    if row is None:
        return ""
    url = reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[quote(row.pk)])
    return format_html('<a href="{}">{}</a>', url, text or row)

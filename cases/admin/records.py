"""The list of all records. It is here, and not in `retention`, because it names their cases."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html

from cases.models import Case
from core.admin.base import RoleAdmin, tabs
from core.admin.operations import Operation
from core.db import clock
from core.models import Actor
from core.templatetags import ui
from core.web.display.values import label
from core.web.pages import PageRequest
from retention.actions.versions import EDITORS, lock_record
from retention.forms.changes import CHANGES, Change
from retention.models import Record
from retention.queries.access import Reader, about_a_restricted_subject, folders_open_to
from retention.queries.lookups import having, terms_in
from retention.rules.case_numbers import case_number_in
from retention.rules.snippets import snippet
from retention.rules.vocabulary import GRAPH_KINDS, WORK_FOLDERS, Lifetime, Status
from retention.views.record_page import ADMIN, change_page, record_context

EXCERPT_LENGTH = 120


@admin.register(Record)
class RecordAdmin(RoleAdmin[Record]):
    roles = EDITORS
    title = "Records"
    icon = "document-text"
    summary = (
        "All that cases keep and agents remember. Open a record to correct, supersede, promote or redact it. "
        "The parts of LangGraph threads are listed only when you search."
    )
    when_empty = "Records appear here as agents work on cases."

    list_display = ["record", "case", "excerpt", "state", "author", "kept_under", "created_at", "expires_at"]
    list_filter = [
        tabs(
            "show",
            stale=Q(status=Status.STALE, destroyed_at=None),
            replaced=Q(replaced_at__isnull=False, destroyed_at=None),
            company=Q(lifetime=Lifetime.COMPANY, destroyed_at=None),
            restricted=Q(Q(restricted_at__isnull=False) | about_a_restricted_subject(), destroyed_at=None),
            destroyed=Q(destroyed_at__isnull=False),
        )
    ]
    list_select_related = ["author"]
    ordering = ["-created_at"]
    search_fields = ["kind", "retention_class__code", "id", "folder__id"]
    search_help_text = "Search by words, kind, class, identifier or “case 12”"

    operations = CHANGES

    def get_queryset(self, request: HttpRequest) -> QuerySet[Record]:
        assert isinstance(request.user, Actor)
        return Record.objects.filter(folders_open_to(request.user), folder__kind__in=WORK_FOLDERS).defer("body")

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        """Give each listed row its case's number, and what this person may read of it."""
        assert isinstance(request.user, Actor)
        listing = super().get_changelist_instance(request)
        rows: list[Any] = list(listing.result_list)
        readings = Reader(request.user, clock.now()).read_as_written(row.pk for row in rows)
        numbers = dict(Case.objects.filter(pk__in={row.folder_id for row in rows}).values_list("pk", "number"))
        for row in rows:
            row.reading, row.case_number, row.sought = readings[row.pk], numbers.get(row.folder_id), listing.query
        return listing

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Record], search_term: str
    ) -> tuple[QuerySet[Record], bool]:
        assert isinstance(request.user, Actor)
        if not search_term:
            # Each step of a graph makes several records, which would bury all the others.
            return queryset.exclude(kind__in=GRAPH_KINDS), False
        if number := case_number_in(search_term, bare=False):
            return queryset.filter(folder__case__number=number), False
        found, _ = super().get_search_results(request, queryset, search_term)
        if terms := terms_in(search_term):
            with_words = Reader(request.user, clock.now()).searchable().filter(*map(having, terms))
            found |= queryset.filter(pk__in=with_words.values("pk"))
        return found, False

    def lock(self, pk: str | None = None) -> None:
        with suppress(ValueError):
            lock_record(UUID(pk or ""))

    def detail_page(self, request: PageRequest, pk: str) -> HttpResponse:
        row = self._load(request, pk)
        context = {"title": self.record(row), "section": self}
        return render(request, "admin/retention/record.html", context | record_context(request, row.pk, ADMIN))

    def operation_page(
        self, request: PageRequest, operation: type[Operation[Record]], pk: str | None = None
    ) -> HttpResponse:
        assert pk is not None and issubclass(operation, Change)
        return change_page(request, self._load(request, pk).pk, operation, ADMIN)

    def record(self, row: Record) -> str:
        return f"{label(row.kind)} {str(row.pk)[:8]}"

    def case(self, row: Any) -> str:
        if row.case_number is None:
            return "Agent memory"
        url = reverse("case", args=[row.folder_id])
        return format_html('<a class="nowrap" href="{}">Case {}</a>', url, row.case_number)

    def excerpt(self, row: Any) -> str:
        if withheld := row.reading.withheld:
            return "" if withheld.gone else ui.badge(withheld)
        return snippet(row.reading.content, around=row.sought, length=EXCERPT_LENGTH)

    @admin.display(description="Status")
    def state(self, row: Any) -> str:
        if row.destroyed_at:
            return ui.badge("destroyed")
        withheld = row.reading.withheld
        return ui.badge(withheld if withheld and withheld.gone else row.status)

    @admin.display(description="Class")
    def kept_under(self, row: Record) -> str:
        return row.retention_class_id

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core import clock
from core.admin.base import RoleAdmin, tabs
from core.admin.operations import Operation
from core.display.values import label
from core.models import Actor
from core.pages import PageRequest
from core.templatetags import ui
from retention.actions.versions import EDITORS
from retention.forms.changes import CHANGES, Change
from retention.models import Record
from retention.queries.access import folders_open_to
from retention.record_pages import ADMIN, change_page, record_context
from retention.rules.vocabulary import GRAPH_KINDS, Lifetime, Status


@admin.register(Record)
class RecordAdmin(RoleAdmin[Record]):
    roles = EDITORS
    title = "Records"
    icon = "document-text"
    summary = (
        "All that your cases keep. Open a record to correct, supersede, promote or redact it. "
        "The parts of LangGraph threads are listed only when you search."
    )
    when_empty = "Records appear here as agents work on cases."

    list_display = ["record", "state", "author", "kept_under", "created_at", "expires_at"]
    list_filter = [
        tabs(
            "show",
            stale=Q(status=Status.STALE, destroyed_at=None),
            replaced=Q(replaced_at__isnull=False, destroyed_at=None),
            company=Q(lifetime=Lifetime.COMPANY, destroyed_at=None),
            destroyed=Q(destroyed_at__isnull=False),
        )
    ]
    list_select_related = ["author"]
    ordering = ["-created_at"]
    search_fields = ["kind", "retention_class__code", "id", "folder__id"]
    search_help_text = "Search by kind, class, or a record's or a case's identifier"

    operations = CHANGES

    def get_queryset(self, request: HttpRequest) -> QuerySet[Record]:
        assert isinstance(request.user, Actor)
        return Record.objects.filter(folders_open_to(request.user), folder__kind="case").defer("body")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Record], search_term: str
    ) -> tuple[QuerySet[Record], bool]:
        # Each step of a graph makes several records, which would bury all the others.
        listed = queryset if search_term else queryset.exclude(kind__in=GRAPH_KINDS)
        return super().get_search_results(request, listed, search_term)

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

    @admin.display(description="Status")
    def state(self, row: Record) -> str:
        if row.destroyed_at or row.restricted_at:
            return ui.badge("destroyed" if row.destroyed_at else "restricted")
        return ui.badge("expired" if row.expires_at and row.expires_at <= clock.now() else row.status)

    @admin.display(description="Class")
    def kept_under(self, row: Record) -> str:
        return row.retention_class_id

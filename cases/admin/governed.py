"""Read-only admin pages for cases and attempts. An administrator sees their status, and none of their content."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from cases.models import Attempt, Case
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus
from core.admin.base import RoleAdmin, link_to, tabs
from core.models import Actor, Event
from core.templatetags import ui
from core.web.pages import PageRequest

MAX_EVENTS = 20
_SETTLED_TABS = {status.value: Q(status=status) for status in AttemptStatus if status not in UNSETTLED}


def _in_own_workflows(request: HttpRequest, workflow_field: str) -> Q:
    assert isinstance(request.user, Actor)
    return Q(**{f"{workflow_field}__in": request.user.workflows}) if request.user.workflows else Q()


def _latest_events(**filters: object) -> dict[str, Any]:
    return {"events": Event.objects.filter(**filters).select_related("actor").order_by("-number")[:MAX_EVENTS]}


@admin.register(Case)
class CaseAdmin(RoleAdmin[Case]):
    title = "Case register"
    icon = "folder"
    named_in_journal = True
    summary = "How each case stands, without its content. Reviewers work on cases in the dashboard."
    when_empty = "Cases appear when agents open them, or when transcripts are imported."

    list_display = ("case", "in_workflow", "status_badge", "environment", "owned_by", "opened_at")
    list_filter = [tabs("standing", **{status.value: Q(status=status) for status in CaseStatus})]
    list_select_related = ["workflow", "owner"]
    ordering = ["-number"]
    search_fields = ["=number", "workflow__name"]
    search_help_text = "Search by number or workflow"
    facts = [*list_display[1:], "opened_by", "ended_at", "origin", "revision", "checkpoint_count", "id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Case]:
        return Case.objects.filter(_in_own_workflows(request, "workflow"))

    def detail_context(self, request: PageRequest, row: Case) -> dict[str, Any]:
        return _latest_events(stream=row.pk)

    @admin.display(ordering="number")
    def case(self, row: Case) -> str:
        return str(row)

    @admin.display(description="Workflow")
    def in_workflow(self, row: Case) -> str:
        return link_to(row.workflow)

    @admin.display(description="Status")
    def status_badge(self, row: Case) -> str:
        return ui.badge(row.status)

    @admin.display(description="Owner")
    def owned_by(self, row: Case) -> str:
        return link_to(row.owner)


@admin.register(Attempt)
class AttemptAdmin(RoleAdmin[Attempt]):
    title = "Attempts"
    icon = "paper-airplane"
    summary = "Each permission to send, and what is known of it. Reviewers reconcile attempts in the dashboard."
    when_empty = "An attempt appears when a proposal is sent."

    list_display = ("attempt", "in_case", "destination", "status_badge", "basis", "dispatched_at")
    list_filter = [tabs("standing", unsettled=Q(status__in=UNSETTLED), **_SETTLED_TABS)]
    list_select_related = ["case", "revision__destination"]
    ordering = ["-dispatched_at"]
    search_fields = ["=case__number", "revision__action", "revision__destination__name"]
    search_help_text = "Search by case number, action or destination"
    facts = [*list_display[1:], "sender", "send_by", "quiet_until", "reported", "settled_at", "imported", "id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attempt]:
        return Attempt.objects.filter(_in_own_workflows(request, "case__workflow"))

    def name_of(self, row: Attempt) -> str:
        return f"{row.revision.action}, attempt {row.number}"

    def detail_context(self, request: PageRequest, row: Attempt) -> dict[str, Any]:
        return _latest_events(stream=row.case_id, about=row.pk)

    def attempt(self, row: Attempt) -> str:
        return self.name_of(row)

    @admin.display(description="Case")
    def in_case(self, row: Attempt) -> str:
        return link_to(row.case)

    def destination(self, row: Attempt) -> str:
        return link_to(row.revision.destination)

    @admin.display(description="Status")
    def status_badge(self, row: Attempt) -> str:
        status = ui.badge(row.status_at(timezone.now()))
        return format_html("{} {}", status, ui.badge("observed")) if row.would_block else status

"""Cases and attempts, read-only. An administrator sees how they stand, and nothing of what they are about."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from cases.models import Attempt, Case
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus
from core.admin.base import RoleAdmin, link_to, tabs
from core.models import Actor, Event
from core.pages import PageRequest
from core.templatetags import ui

RECENT = 20


def entitled(request: HttpRequest, workflow_field: str) -> Q:
    assert isinstance(request.user, Actor)
    return Q(**{f"{workflow_field}__in": request.user.workflows}) if request.user.workflows else Q()


def latest(**which: object) -> dict[str, Any]:
    return {"events": Event.objects.filter(**which).select_related("actor").order_by("-number")[:RECENT]}


@admin.register(Case)
class CaseAdmin(RoleAdmin[Case]):
    title = "Case register"
    icon = "folder"
    named_in_journal = True
    summary = "How each case stands, without its content. Reviewers work on cases in the dashboard."
    when_empty = "Cases appear when agents open them, or when transcripts are imported."

    list_display = ("case", "in_workflow", "standing", "environment", "owned_by", "opened_at")
    list_filter = [tabs("standing", **{status.value: Q(status=status) for status in CaseStatus})]
    list_select_related = ["workflow", "owner"]
    ordering = ["-number"]
    search_fields = ["=number", "workflow__name"]
    search_help_text = "Search by number or workflow"
    facts = [*list_display[1:], "opened_by", "ended_at", "origin", "revision", "checkpoint_count", "id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Case]:
        return Case.objects.filter(entitled(request, "workflow"))

    def detail_context(self, request: PageRequest, row: Case) -> dict[str, Any]:
        return latest(stream=row.pk)

    @admin.display(ordering="number")
    def case(self, row: Case) -> str:
        return str(row)

    @admin.display(description="Workflow")
    def in_workflow(self, row: Case) -> str:
        return link_to(row.workflow)

    @admin.display(description="Status")
    def standing(self, row: Case) -> str:
        return ui.badge(row.status)

    @admin.display(description="Owner")
    def owned_by(self, row: Case) -> str:
        return link_to(row.owner)


@admin.register(Attempt)
class AttemptAdmin(RoleAdmin[Attempt]):
    title = "Attempts"
    icon = "paper-airplane"
    summary = "Each permission to send, and what is known of it. Reviewers reconcile attempts in the dashboard."
    when_empty = "An attempt appears when a proposal is dispatched."

    list_display = ("attempt", "in_case", "destination", "standing", "basis", "dispatched_at")
    list_filter = [
        tabs(
            "standing",
            unsettled=Q(status__in=UNSETTLED),
            **{status.value: Q(status=status) for status in AttemptStatus if status not in UNSETTLED},
        )
    ]
    list_select_related = ["case", "revision__destination"]
    ordering = ["-dispatched_at"]
    search_fields = ["=case__number", "revision__action", "revision__destination__name"]
    search_help_text = "Search by case number, action or destination"
    facts = [*list_display[1:], "sender", "send_by", "quiet_until", "reported", "settled_at", "imported", "id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attempt]:
        return Attempt.objects.filter(entitled(request, "case__workflow"))

    def name_of(self, row: Attempt) -> str:
        return f"{row.revision.action}, attempt {row.number}"

    def detail_context(self, request: PageRequest, row: Attempt) -> dict[str, Any]:
        return latest(stream=row.case_id, about=row.pk)

    def attempt(self, row: Attempt) -> str:
        return self.name_of(row)

    @admin.display(description="Case")
    def in_case(self, row: Attempt) -> str:
        return link_to(row.case)

    def destination(self, row: Attempt) -> str:
        return link_to(row.revision.destination)

    @admin.display(description="Status")
    def standing(self, row: Attempt) -> str:
        return ui.badge(row.status_at(timezone.now()))

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator

from cases.admin import policy_display, policy_forms
from cases.models import Workflow
from cases.rules.policy import UNLISTED_ACTION
from cases.views import policy_sentences
from core.admin.base import RoleAdmin
from core.templatetags import ui
from core.web.pages import PageRequest


@admin.register(Workflow)
class WorkflowAdmin(RoleAdmin[Workflow]):
    title = "Workflows"
    icon = "adjustments-horizontal"
    summary = "A workflow is a kind of case. Its policy says what each action needs before it may be sent."
    when_empty = "A workflow appears when an agent first names it, with safe defaults. Add one to set its policy first."
    detail_template = "admin/cases/workflow.html"

    list_display = ["name", "policy_version", "mode", "listed_actions", "providers", "environment"]
    ordering = ["name"]
    search_fields = ["name"]
    search_help_text = "Search by name"
    facts = ["policy_version", "mode", "providers", "environment"]

    creators = [policy_forms.AddWorkflow]
    operations = [policy_forms.EditPolicy]

    def detail_context(self, request: PageRequest, row: Workflow) -> dict[str, Any]:
        versions = row.versions.select_related("by").order_by("-version")
        page = Paginator(versions, 10).get_page(request.GET.get("page"))
        return {
            "rules": list(policy_sentences.rules_in_order(row.policy)),
            "usual": UNLISTED_ACTION,
            "caps": [policy_sentences.cap_sentence(cap) for cap in row.policy.caps],
            "warnings": row.policy.warnings(),
            "transitions": sorted(row.policy.transitions.items()),
            "page": page,
            "history": list(policy_display.history(list(page), row)),
        }

    @admin.display(description="Policy", ordering="version")
    def policy_version(self, row: Workflow) -> str:
        return f"Version {row.version}" if row.version else ui.badge("defaults", label="Safe defaults")

    def mode(self, row: Workflow) -> str:
        return ui.badge("observe_mode") if row.policy.observes else "Enforcing"

    def listed_actions(self, row: Workflow) -> int:
        return len(row.policy.actions)

    @admin.display(description="Model providers")
    def providers(self, row: Workflow) -> list[str] | str:
        return "Any" if row.policy.providers is None else row.policy.providers or "None"

    @admin.display(description="Usual environment")
    def environment(self, row: Workflow) -> str:
        return row.policy.environment

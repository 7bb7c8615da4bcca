from typing import Any

from django.contrib import admin
from django.db.models import Q

from core import journal
from core.admin import actor_forms
from core.admin.base import RoleAdmin, link_to, tabs
from core.admin.tokens import IssueTokenTo, status_of
from core.db import clock
from core.db.transactions import lock_names
from core.models import Actor, Event
from core.templatetags import ui
from core.web.pages import PageRequest

RECENT = 20


@admin.register(Actor)
class ActorAdmin(RoleAdmin[Actor]):
    title = "People and agents"
    icon = "users"
    named_in_journal = True
    summary = "People sign in and decide. Agents call the API with a token, and never approve."
    detail_template = "admin/core/actor.html"

    list_display = ["name", "kind", "role_names", "workflow_names", "status", "last_login"]
    list_filter = [tabs("kind", people=Q(is_agent=False), agents=Q(is_agent=True), deactivated=Q(is_active=False))]
    ordering = ["name"]
    search_fields = ["name", "email"]
    search_help_text = "Search by name or email"

    creators = [actor_forms.AddPerson, actor_forms.AddAgent]
    operations = [
        actor_forms.ChangeAccess,
        IssueTokenTo,
        actor_forms.SetPassword,
        actor_forms.ResetSecondFactor,
        actor_forms.Activate,
        actor_forms.Deactivate,
    ]

    def facts_of(self, row: Actor) -> list[str]:
        own = ["operated_by", "provider"] if row.is_agent else ["email", "groups", "last_login"]
        return ["status", "kind", "role_names", "workflow_names", "purpose_names", *own, "created_at"]

    def state_of(self, row: Actor) -> dict[str, object]:
        return {"Active": row.is_active, "Roles": row.roles, "Workflows": row.workflows, "Purposes": row.purposes}

    def lock(self, pk: str | None = None) -> None:
        lock_names(["actors"])

    def detail_context(self, request: PageRequest, row: Actor) -> dict[str, Any]:
        now = clock.now()
        tokens = row.tokens.filter(scope=None).order_by("-created_at")[:RECENT]
        events = Event.objects.filter(stream=journal.ADMINISTRATION, about=row.pk).select_related("actor")
        return {
            "tokens": [(token, status_of(token, now)) for token in tokens],
            "events": events.order_by("-number")[:RECENT],
        }

    @admin.display(ordering="is_agent")
    def kind(self, row: Actor) -> str:
        return "Agent" if row.is_agent else "Person"

    @admin.display(ordering="-is_active")
    def status(self, row: Actor) -> str:
        return ui.badge("active" if row.is_active else "deactivated")

    @admin.display(description="Roles")
    def role_names(self, row: Actor) -> list[str]:
        return [role.capitalize() for role in row.roles]

    @admin.display(description="Workflows")
    def workflow_names(self, row: Actor) -> list[str] | str:
        return row.workflows or "All"

    @admin.display(description="Purposes")
    def purpose_names(self, row: Actor) -> list[str] | str:
        return row.purposes or "All"

    @admin.display(description="Operator")
    def operated_by(self, row: Actor) -> str:
        return link_to(row.operator)

"""The sidebar. Each person sees the items that their roles can open, in this order."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from casekeep.dashboard.inbox import sections
from cases.views.case_page import CASE_READERS
from core.errors import Forbidden
from core.models import Actor
from core.rules.roles import READERS, STAFF, Role
from core.web.pages import PageRequest, page


@dataclass(frozen=True)
class MenuItem:
    section: str
    label: str
    route: str
    icon: str
    roles: tuple[Role, ...]

    @property
    def url(self) -> str:
        return reverse(self.route)


# Keep the items of a section together. Icons are named as on heroicons.com.
ITEMS = [
    MenuItem("Work", "Inbox", "inbox", "inbox", sections.ROLES),
    MenuItem("Work", "Now", "now", "bolt", (Role.MANAGER,)),
    MenuItem("Work", "Metrics", "metrics", "chart-bar", (Role.MANAGER,)),
    MenuItem("Work", "Cases", "cases", "folder-open", READERS),
    MenuItem("Work", "Workbench", "workbench", "scale", CASE_READERS),
    MenuItem("Work", "Handoffs", "handoffs", "arrows-right-left", CASE_READERS),
    MenuItem("Work", "Team", "team", "user-group", (Role.REVIEWER, Role.MANAGER)),
    MenuItem("Work", "Conversations", "conversations", "chat-bubble-left-right", READERS),
    MenuItem("Work", "Sources", "sources", "link", (*READERS, Role.SOURCE)),
    MenuItem("Work", "Import", "import-transcripts", "arrow-up-tray", (Role.REVIEWER, Role.MANAGER)),
    MenuItem("Work", "Audits", "audits", "clipboard-document-check", (Role.MANAGER,)),
    MenuItem("Work", "Simulation", "policies", "beaker", (Role.REVIEWER, Role.MANAGER, Role.ADMIN)),
    MenuItem("Privacy", "Requests", "privacy-requests", "identification", (Role.PRIVACY,)),
    MenuItem("Privacy", "Request intake", "intake", "inbox-arrow-down", (Role.INTAKE,)),
    MenuItem("Privacy", "Holds", "holds", "hand-raised", (Role.PRIVACY,)),
    MenuItem("Privacy", "Discovery", "discovery", "magnifying-glass", (Role.PRIVACY,)),
    MenuItem("Privacy", "Inventory", "inventory", "archive-box", (Role.PRIVACY,)),
    MenuItem("Privacy", "Outside copies", "holders", "circle-stack", (Role.PRIVACY, Role.ADMIN)),
    MenuItem("Privacy", "Disposal log", "disposals", "trash", (Role.PRIVACY,)),
    MenuItem("Privacy", "Read log", "reads", "eye", (Role.PRIVACY,)),
    MenuItem("Privacy", "Record of processing", "processing-record", "clipboard-document-list", (Role.PRIVACY,)),
    MenuItem("Privacy", "Disposition review", "disposition-review", "archive-box-x-mark", (Role.PRIVACY,)),
    MenuItem("Privacy", "Records", "admin:retention_record_changelist", "document-text", (Role.PRIVACY, Role.REVIEWER)),
    MenuItem("Privacy", "Retention classes", "retention-classes", "calendar-days", (Role.PRIVACY,)),
    MenuItem("Administration", "People and agents", "admin:core_actor_changelist", "users", (Role.ADMIN,)),
    MenuItem("Administration", "Tokens", "admin:core_token_changelist", "key", (Role.ADMIN,)),
    MenuItem("Administration", "Workflows", "admin:cases_workflow_changelist", "adjustments-horizontal", (Role.ADMIN,)),
    MenuItem("Administration", "Destinations", "admin:cases_destination_changelist", "server-stack", (Role.ADMIN,)),
    MenuItem(
        "Administration", "Subscriptions", "admin:subscriptions_subscription_changelist", "bell-alert", (Role.ADMIN,)
    ),
    MenuItem("Administration", "Case register", "admin:cases_case_changelist", "folder", (Role.ADMIN,)),
    MenuItem("Administration", "Attempts", "admin:cases_attempt_changelist", "paper-airplane", (Role.ADMIN,)),
    MenuItem("Administration", "Journal", "admin:core_event_changelist", "book-open", (Role.ADMIN,)),
    MenuItem("Reference", "Outage packet", "outages", "lifebuoy", CASE_READERS),
    MenuItem("Reference", "Notices", "notices", "bell", (Role.REVIEWER, Role.PRIVACY, Role.MANAGER)),
    MenuItem("Reference", "Verify the journal", "journal-checks", "shield-check", (Role.PRIVACY, Role.ADMIN)),
    MenuItem("Reference", "Status", "status", "signal", STAFF),
    MenuItem("Reference", "API", "api-docs", "code-bracket", STAFF),
]


def items_for(person: Actor) -> list[MenuItem]:
    return [item for item in ITEMS if person.has(*item.roles)]


def links(request: HttpRequest) -> list[dict[str, object]]:
    person = getattr(request, "user", None)
    items = {item.url: item for item in items_for(person)} if isinstance(person, Actor) else {}
    above = (url for url in items if request.path == url or (url != "/" and request.path.startswith(url)))
    current = max(above, key=len, default=None)
    return [{**vars(item), "url": url, "current": url == current} for url, item in items.items()]


def context(request: HttpRequest) -> dict[str, object]:
    return {"navigation": SimpleLazyObject(lambda: links(request))}


@page()
def first_page(request: PageRequest) -> HttpResponse:
    """Each role opens on its own work."""
    if request.user.has(Role.PRIVACY) and not request.user.has(Role.REVIEWER) and not request.user.workflows:
        return redirect("privacy-requests")
    if request.user.has(Role.ADMIN) and not request.user.has(*CASE_READERS):
        return redirect("admin:index")
    # A manager's inbox holds only escalations, and is usually empty.
    if items := [item for item in items_for(request.user) if item.route != "inbox" or request.user.has(Role.REVIEWER)]:
        return redirect(items[0].url)
    raise Forbidden("None of your roles has any pages. Ask an administrator if you need one that does.")

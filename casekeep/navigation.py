"""The sidebar. Each person sees the items that their roles can open, in this order."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from casekeep.inbox import sections
from cases.views.sight import CASE_READERS
from core.errors import Forbidden
from core.models import Actor
from core.pages import PageRequest, page
from core.rules.roles import READERS, STAFF, Role


@dataclass(frozen=True)
class Item:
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
    Item("Work", "Inbox", "inbox", "inbox", sections.ROLES),
    Item("Work", "Dashboard", "metrics", "chart-bar", (Role.MANAGER,)),
    Item("Work", "Cases", "cases", "folder-open", READERS),
    Item("Work", "Workbench", "workbench", "scale", CASE_READERS),
    Item("Work", "Handoffs", "handoffs", "arrows-right-left", CASE_READERS),
    Item("Work", "Conversations", "conversations", "chat-bubble-left-right", READERS),
    Item("Work", "Import", "import-transcripts", "arrow-up-tray", (Role.REVIEWER, Role.MANAGER)),
    Item("Work", "Audits", "audits", "clipboard-document-check", (Role.MANAGER,)),
    Item("Privacy", "Requests", "privacy-requests", "identification", (Role.PRIVACY,)),
    Item("Privacy", "Holds", "holds", "hand-raised", (Role.PRIVACY,)),
    Item("Privacy", "Inventory", "inventory", "archive-box", (Role.PRIVACY,)),
    Item("Privacy", "Outside copies", "holders", "circle-stack", (Role.PRIVACY, Role.ADMIN)),
    Item("Privacy", "Disposal log", "disposals", "trash", (Role.PRIVACY,)),
    Item("Privacy", "Read log", "reads", "eye", (Role.PRIVACY,)),
    Item("Privacy", "Disposition review", "disposition-review", "archive-box-x-mark", (Role.PRIVACY,)),
    Item("Privacy", "Records", "admin:retention_record_changelist", "document-text", (Role.PRIVACY, Role.REVIEWER)),
    Item("Privacy", "Retention classes", "retention-classes", "calendar-days", (Role.PRIVACY,)),
    Item("Administration", "People and agents", "admin:core_actor_changelist", "users", (Role.ADMIN,)),
    Item("Administration", "Tokens", "admin:core_token_changelist", "key", (Role.ADMIN,)),
    Item("Administration", "Workflows", "admin:cases_workflow_changelist", "adjustments-horizontal", (Role.ADMIN,)),
    Item("Administration", "Destinations", "admin:cases_destination_changelist", "server-stack", (Role.ADMIN,)),
    Item("Administration", "Case register", "admin:cases_case_changelist", "folder", (Role.ADMIN,)),
    Item("Administration", "Attempts", "admin:cases_attempt_changelist", "paper-airplane", (Role.ADMIN,)),
    Item("Administration", "Journal", "admin:core_event_changelist", "book-open", (Role.ADMIN,)),
    Item("Reference", "Outage packet", "outages", "lifebuoy", CASE_READERS),
    Item("Reference", "Notices", "notices", "bell", (Role.REVIEWER, Role.PRIVACY)),
    Item("Reference", "Status", "status", "signal", STAFF),
    Item("Reference", "API", "api-docs", "code-bracket", STAFF),
]


def items_for(person: Actor) -> list[Item]:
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
    if request.user.has(Role.SOURCE):
        return render(request, "casekeep/source.html", {"title": "Sources"})
    raise Forbidden("None of your roles has any pages. Ask an administrator if you need one that does.")

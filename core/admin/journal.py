from datetime import datetime

from django.contrib import admin
from django.db.models import Q

from core.admin.base import RoleAdmin, link_to, tabs
from core.display.values import event_name
from core.journal import ADMINISTRATION
from core.models import Event


@admin.register(Event)
class EventAdmin(RoleAdmin[Event]):
    title = "Journal"
    icon = "book-open"
    summary = "Everything that has happened, by whom and when. It holds no content, and nobody can change it."
    when_empty = "The first change will appear here."

    list_display = ["event", "by", "time", "details"]
    list_filter = [tabs("stream", administration=Q(stream=ADMINISTRATION), work=~Q(stream=ADMINISTRATION))]
    list_select_related = ["actor"]
    ordering = ["-id"]
    # The journal is large, and indexed in this order only.
    sortable_by = ()
    search_fields = ["type", "actor__name"]
    search_help_text = "Search by event or actor"
    facts = ["by", "time", "details", "about", "stream", "number", "chain_hash"]

    def name_of(self, row: Event) -> str:
        return event_name(row.type)

    def event(self, row: Event) -> str:
        return self.name_of(row)

    def by(self, row: Event) -> str:
        return link_to(row.actor) or "Casekeep"

    def time(self, row: Event) -> datetime:
        return row.at

    def details(self, row: Event) -> dict[str, object] | None:
        data = {name: ", ".join(value) if isinstance(value, list) else value for name, value in row.data.items()}
        return {name: value for name, value in data.items() if value != ""} or None

    def chain_hash(self, row: Event) -> str:
        return bytes(row.hash).hex()

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls.converters import UUIDConverter

from core.admin.base import RoleAdmin, link_to, tabs
from core.journal import ADMINISTRATION
from core.models import Actor, Event
from core.web.display.values import event_name

is_uuid = re.compile(UUIDConverter.regex).fullmatch


@admin.register(Event)
class EventAdmin(RoleAdmin[Event]):
    title = "Journal"
    icon = "book-open"
    summary = "Everything that has happened, by whom and when. It holds no content, and nobody can change it."
    when_empty = "The first change will appear here."

    list_display = ["event", "concerns", "by", "time", "details"]
    list_filter = [tabs("stream", administration=Q(stream=ADMINISTRATION), work=~Q(stream=ADMINISTRATION))]
    list_select_related = ["actor"]
    ordering = ["-id"]
    # The journal is large, and indexed in this order only.
    sortable_by = ()
    search_fields = ["type", "actor__name"]
    search_help_text = "Search by event or actor"
    facts = ["concerns", "by", "time", "details", "about", "stream", "number", "chain_hash"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        """The journal does not know a stream's workflow, so someone limited to some workflows sees no case's."""
        assert isinstance(request.user, Actor)
        return Event.objects.filter(stream=ADMINISTRATION) if request.user.workflows else Event.objects.all()

    def name_of(self, row: Event) -> str:
        return event_name(row.type)

    def prefetch(self, rows: Sequence[Any]) -> None:
        """Replace the UUIDs in these events with named links."""
        ids = {
            str(value) for row in rows for value in (row.stream, row.about, *row.data.values()) if is_uuid(str(value))
        }
        sections = [each for each in self.admin_site._registry.values() if getattr(each, "named_in_journal", False)]
        known = [each for section in sections for each in section.model.objects.filter(pk__in=ids)]
        links = {str(each.pk): link_to(each) for each in known}
        for row in rows:
            row.link = links.get(str(row.stream)) or links.get(str(row.about))
            row.data = {name: links.get(str(value), value) for name, value in row.data.items()}

    def concerns(self, row: Any) -> object:
        return row.link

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

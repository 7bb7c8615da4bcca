"""Lets a page that knows only a folder, as retention's do, name the case that it belongs to."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from cases.models import Case

register = template.Library()


@register.simple_tag(takes_context=True)
def load_case_links(context: template.Context, folder_ids: Collection[UUID]) -> str:
    """Look these up in one query, for the `case_link` tags that follow."""
    numbers = dict(Case.objects.filter(pk__in=folder_ids).values_list("pk", "number"))
    for folder_id in folder_ids:
        _numbers(context)[folder_id] = numbers.get(folder_id)
    return ""


@register.simple_tag(takes_context=True)
def case_link(context: template.Context, folder_id: UUID) -> SafeString:
    numbers = _numbers(context)
    if folder_id not in numbers:
        numbers[folder_id] = Case.objects.filter(pk=folder_id).values_list("number", flat=True).first()
    if (number := numbers[folder_id]) is None:
        return mark_safe('<span class="muted">No case</span>')
    return format_html('<a class="nowrap" href="{}">Case {}</a>', reverse("case", args=[folder_id]), number)


def _numbers(context: template.Context) -> dict[UUID, int | None]:
    """Kept in the outermost scope, which included templates share."""
    outermost: dict[Any, Any] = context.render_context.dicts[0]
    numbers: dict[UUID, int | None] = outermost.setdefault("case numbers", {})
    return numbers

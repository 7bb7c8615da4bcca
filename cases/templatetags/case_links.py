"""Lets a page that knows only a folder, as retention's do, name the case that it belongs to."""

from uuid import UUID

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from cases.models import Case

register = template.Library()


@register.simple_tag(takes_context=True)
def case_link(context: template.Context, folder_id: UUID) -> SafeString:
    known = f"case {folder_id}"
    if known not in context.render_context:
        context.render_context[known] = Case.objects.filter(pk=folder_id).values_list("number", flat=True).first()
    if (number := context.render_context[known]) is None:
        return mark_safe('<span class="muted">No case</span>')
    return format_html('<a class="nowrap" href="{}">Case {}</a>', reverse("case", args=[folder_id]), number)

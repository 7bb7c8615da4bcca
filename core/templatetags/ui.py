"""The design system's template tags: `{% load ui %}`. A tone is neutral, info, good, warn or bad."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from django import template
from django.core.paginator import Page
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from heroicons.templatetags.heroicons import heroicon_outline

from core.web.display import quantities, tones, values

register = template.Library()
register.filter("visible", values.visible)
register.filter("label", values.label)
register.filter("event_name", values.event_name)
register.filter("tone", tones.tone_of)

NOTHING = mark_safe('<span class="muted">—</span>')


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> str:
    """An outline icon from Heroicons."""
    return heroicon_outline(name, size=size, stroke_width=1.75, **{"class": "icon"})


@register.simple_tag
def when(moment: datetime | str | None, exact: bool = True) -> SafeString:
    """A time in the reader's zone, both relative and exact."""
    if not moment:
        return NOTHING
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    now = timezone.now()
    try:
        local = timezone.localtime(moment)
    except OverflowError:  # The first and last days of the calendar exist in only some zones.
        local = moment
    day = "%b" if local.year == now.year else "%b %Y"
    return format_html(
        '<time class="when" datetime="{}" title="{}"><span>{}</span>{}</time>',
        local.isoformat(timespec="seconds"),
        f"{local:%A {local.day} %B %Y, %H:%M:%S %Z}",
        quantities.relative(moment, now=now),
        format_html(' <span class="exact">{}</span>', f"{local:{local.day} {day}, %H:%M %Z}") if exact else "",
    )


@register.simple_tag
def badge(status: str | None, label: str = "", tone: str = "") -> SafeString:
    """A status as a word and a colour. `core.web.display.tones` has each word's tone."""
    if not status:
        return NOTHING
    return format_html(
        '<span class="badge tone-{}">{}</span>',
        tone or tones.tone_of(status),
        label or values.label(status),
    )


@register.simple_tag
def tags(names: Iterable[object]) -> SafeString:
    shown = ((values.visible(name),) for name in names)
    return format_html_join(" ", '<span class="tag">{}</span>', shown) or NOTHING


@register.simple_tag
def money(amount: Decimal | int | str | None, currency: str | None = "") -> SafeString:
    if amount is None or amount == "":
        return NOTHING
    return format_html('<span class="money">{}</span>', quantities.money(amount, currency or ""))


@register.simple_tag
def duration(period: timedelta | float | None) -> str:
    """A timedelta, or a number of seconds, in words."""
    if isinstance(period, int | float):
        period = timedelta(seconds=period)
    return quantities.duration(period) if isinstance(period, timedelta) else NOTHING


@register.simple_tag
def fields(value: object) -> SafeString:
    """Any JSON value as nested fields."""
    return values.as_fields(value)


@register.simple_tag
def raw_json(value: object, summary: str = "Raw JSON") -> SafeString:
    return format_html(
        '<details class="disclosure"><summary>{}</summary><pre class="code">{}</pre></details>',
        summary,
        values.as_json(value),
    )


@register.simple_tag
def diff(before: object, after: object, before_label: str = "Before", after_label: str = "After") -> SafeString:
    """The fields that differ between two JSON values."""
    changes = list(values.changes(before, after))
    return _component("diff", changes=changes, before_label=before_label, after_label=after_label)


@register.simple_tag
def meter(
    value: Decimal | float | str,
    limit: Decimal | float | str,
    label: str,
    text: str = "",
    tone: str = "",
) -> SafeString:
    """How much of a limit is used. Without a tone, it turns amber at 80% and red when full."""
    percent = min(100, int(100 * float(value) / float(limit))) if float(limit) > 0 else 100
    tone = tone or ("bad" if percent == 100 else "warn" if percent >= 80 else "info")
    text = text or f"{value} of {limit}"
    return _component("meter", percent=percent, label=label, text=text, tone=tone)


@register.simple_tag
def stat(label: str, value: object, href: str = "", note: str = "", tone: str = "neutral") -> SafeString:
    """A figure, inside `class="stats"`. None reads "No data"."""
    return _component("stat", label=label, value=value, href=href, note=note, tone=tone)


@register.simple_tag(takes_context=True)
def pager(context: template.RequestContext, page: "Page[Any]", name: str = "page") -> SafeString:
    """Previous and next links that keep the filters in the address."""

    def link(number: int) -> str:
        query = context.request.GET.copy()
        query[name] = str(number)
        return f"?{query.urlencode()}"

    return _component(
        "pager",
        page=page,
        previous=page.has_previous() and link(page.number - 1),
        next=page.has_next() and link(page.number + 1),
    )


@register.simple_tag(takes_context=True)
def form_token(context: template.RequestContext, state: Mapping[str, object] | None = None) -> SafeString:
    """The hidden fields of a form that changes something. It is bound to `state`, or else to what the view `shows`."""
    shown = getattr(context.request, "shown", None)
    return _component("form_token", csrf_token=context["csrf_token"], token=shown and shown.new_token(state))


@register.simple_block_tag
def callout(content: str, tone: str = "info", title: str = "", lead: bool = False) -> SafeString:
    """A notice. `lead` makes it the page's opening sentence."""
    return _component("callout", content=content, tone=tone, title=title, lead=lead, icon=tones.ICONS[tone])


@register.simple_block_tag
def empty_state(content: str, title: str, icon: str = "inbox") -> SafeString:
    return _component("empty_state", content=content, title=title, icon=icon)


def _component(name: str, /, **context: object) -> SafeString:
    return render_to_string(f"core/components/{name}.html", context)

"""Template filters for stored content, which may have been erased or withheld."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from cases.forms.fields import excerpt
from cases.rules.brief.structure import Part, Words
from cases.views.sentences import objections
from core.templatetags.ui import when
from core.web.display.values import visible
from retention.rules.vocabulary import Withheld

register = template.Library()
register.filter(excerpt)
register.filter(objections)

_REASONS: dict[str, str] = {
    Withheld.ERASED: "Erased",
    Withheld.EXPIRED: "Expired, and no longer kept",
    Withheld.RESTRICTED: "Restricted",
    Withheld.PURPOSE: "Withheld: kept for other purposes than yours",
    Withheld.TOO_LARGE: "Too large to show here",
    Withheld.PRIVATE: "Withheld: private to its author",
    Withheld.NOT_ENTITLED: "Withheld: you are not entitled to it",
}


@register.filter
def absence(reason: str | None) -> SafeString:
    return format_html('<span class="withheld">{}</span>', _REASONS.get(reason or "", "Erased or withheld"))


@register.filter
def said(text: str | None) -> SafeString:
    """Show a required text field. It is None only if it is erased or withheld from this reader."""
    return absence(None) if text is None else format_html('<bdi class="prose">{}</bdi>', visible(text))


@register.filter
def sentence(words: Words) -> SafeString:
    """A sentence of the brief, with stored names set apart and times in the reader's zone."""
    return format_html_join("", "{}", ((_part(part),) for part in words))


def _part(part: Part) -> str:
    if part.name is not None:
        return format_html('<bdi class="brief-name">{}</bdi>', visible(part.name))
    # The words around a time expect a date, so the stylesheet hides its relative form.
    return format_html('<span class="brief-time">{}</span>', when(part.time)) if part.time else part.own

"""Content that may have been erased or withheld."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from core.display.values import visible
from retention.rules.vocabulary import Withheld

register = template.Library()

_WHY: dict[str, str] = {
    Withheld.ERASED: "Erased",
    Withheld.EXPIRED: "Expired, and no longer kept",
    Withheld.RESTRICTED: "Restricted",
    Withheld.PURPOSE: "Withheld: kept for other purposes than yours",
    Withheld.PRIVATE: "Withheld: private to its author",
    Withheld.NOT_ENTITLED: "Withheld: you are not entitled to it",
}


@register.filter
def absence(reason: str | None) -> SafeString:
    return format_html('<span class="withheld">{}</span>', _WHY.get(reason or "", "Erased or withheld"))


@register.filter
def said(text: str | None) -> SafeString:
    """Text that was required when it was written, so that None can only mean that the reader may not have it."""
    return absence(None) if text is None else format_html('<bdi class="prose">{}</bdi>', visible(text))

"""Content as someone outside the company can read it: no JSON, no empty fields and no long identifiers."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from casekeep.integrations.packages.shapes import EffectResult
from casekeep.integrations.transcripts.values import snake_case
from core.errors import Invalid
from core.rules import jsontext
from core.web.display.values import visible
from retention.rules.blackouts import MARK

register = template.Library()

MAX_NUMBERS = 20
RESULTS = {
    EffectResult.DONE: "Done",
    EffectResult.UNCONFIRMED: "Not confirmed",
    EffectResult.FAILED: "Failed",
    EffectResult.WAITING: "Not done yet",
    EffectResult.NOT_DONE: "Not done",
}
KINDS = {
    "graph_memory": "Something our assistant remembers",
    "task": "The request, as we filed it",
    "outcome": "Something to be done",
    "checkpoint": "Progress note",
    "proposal": "Proposed action",
    "receipt": "Answer from the receiving system",
    "verification": "Check of the result",
    "ending": "How the case ended",
    "embedding": "Search index entry",
    "cache": "Temporary copy",
    "comment": "Comment by our staff",
}
FIELDS = {"subjects": "About", "subject": "Concerning", "uri": "Address", "arguments": "Details", "data": "Details"}
_ASIDES = {
    "Called ": "Our agent used the tool “{}”",
    "Answer from ": "The tool answered",
    "Error from ": "The tool gave an error",
}
_UUID = re.compile(r"([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_NAME = re.compile(r"[A-Za-z]+(?:[_.-][A-Za-z]+)*")
_PREFIX = re.compile(r"^(?:email|mailto|phone|tel):")


@register.filter
def result_words(result: EffectResult) -> str:
    return RESULTS[result]


@register.filter
def kind_words(kind: str) -> SafeString:
    return name_words(KINDS.get(kind, kind))


@register.filter
def name_words(name: str) -> SafeString:
    """`cancel_order` or `cancelOrder` as "Cancel order"."""
    return words(" ".join(re.split("[_.-]", snake_case(name))).capitalize() if _NAME.fullmatch(name) else name)


@register.filter
def words(text: str) -> SafeString:
    """Text, with each black-out as a bar and each UUID cut short. The data file has them whole."""
    shown = visible(_UUID.sub(r"\1…", _PREFIX.sub("", text)))
    return mark_safe(shown.replace(MARK, '<span class="hidden">blacked out</span>'))


@register.filter
def listed(texts: list[str]) -> SafeString:
    return format_html_join(", ", "{}", ((words(text),) for text in texts))


@register.filter
def listed_names(names: list[str]) -> SafeString:
    return format_html_join(", ", "{}", ((name_words(name),) for name in names))


@register.filter
def aside_words(speaker: str) -> SafeString:
    """A tool's call or answer, or the agent's instructions, as `dialogue` labels them."""
    for start, sentence in _ASIDES.items():
        if speaker.startswith(start):
            return format_html(sentence, name_words(speaker.removeprefix(start)))
    return words(speaker)


@register.filter
def readable(value: Any) -> SafeString:
    """Empty if it has nothing to show."""
    return _readable(value, 0)


def _readable(value: Any, depth: int) -> SafeString:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")) and depth < jsontext.MAX_DEPTH:
        with suppress(Invalid):
            value = jsontext.parse(value.encode())
    if isinstance(value, dict):
        fields = ((name_words(FIELDS.get(key) or key), _readable(item, depth + 1)) for key, item in value.items())
        rows = format_html_join("", "<dt>{}</dt><dd>{}</dd>", (field for field in fields if field[1]))
        return format_html("<dl>{}</dl>", rows) if rows else rows
    if isinstance(value, list):
        if len(value) > MAX_NUMBERS and all(isinstance(item, int | float | Decimal) for item in value):
            return format_html("A list of {} numbers, which is in the data file.", len(value))
        items = [shown for item in value if (shown := _readable(item, depth + 1))]
        rows = format_html_join("", "<li>{}</li>", ((item,) for item in items))
        return format_html("<ul>{}</ul>", rows) if len(items) > 1 else items[0] if items else rows
    if isinstance(value, bool):
        return mark_safe("Yes" if value else "No")
    return format_html('<bdi class="text">{}</bdi>', words(str(value))) if value not in (None, "") else mark_safe("")

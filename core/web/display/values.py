"""Any JSON value as readable, escaped HTML, and the differences between two of them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from core.web.display.invisible import as_markup, replace_hidden

# Deeper than this, indentation would leave no room for the text.
MAX_DEPTH = 8


def visible(text: object) -> SafeString:
    """Escape text, and name each character that would not be seen."""
    escaped = conditional_escape(text if isinstance(text, str) else str(text))
    return mark_safe(replace_hidden(escaped, as_markup))


def as_json(value: object, *, indent: int | None = 2) -> str:
    text = json.dumps(value, indent=indent, ensure_ascii=False, default=str)
    return replace_hidden(text, lambda character: json.dumps(character)[1:-1])


def label(key: object) -> str:
    """`order_id` as "Order id". Any key that is not plain snake case is shown as it is."""
    text = str(key)
    if re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", text):
        return text.replace("_", " ").capitalize()
    return text or "(no name)"


def event_name(event_type: str) -> str:
    """`token.issued` as "Token issued"."""
    return label(event_type.replace(".", "_"))


def as_fields(value: object, *, depth: int = 0) -> SafeString:
    if not _has_parts(value):
        return _as_scalar(value)
    if depth >= MAX_DEPTH:
        return format_html("<code>{}</code>", as_json(value, indent=None))
    if isinstance(value, Mapping):
        rows = (
            (
                mark_safe(' class="nested"') if _has_parts(part) else "",
                visible(label(key)),
                as_fields(part, depth=depth + 1),
            )
            for key, part in value.items()
        )
        entries = format_html_join("", "<dt{0}>{1}</dt><dd{0}>{2}</dd>", rows)
        return format_html('<dl class="fields">{}</dl>', entries)
    assert isinstance(value, list | tuple)
    items = ((as_fields(part, depth=depth + 1),) for part in value)
    return format_html('<ol class="items">{}</ol>', format_html_join("", "<li>{}</li>", items))


def _has_parts(value: object) -> bool:
    return isinstance(value, Mapping | list | tuple) and len(value) > 0


def _as_scalar(value: object) -> SafeString:
    if value is None:
        return mark_safe('<span class="muted">None</span>')
    if isinstance(value, bool):
        return mark_safe("Yes" if value else "No")
    if isinstance(value, Mapping | list | tuple | str) and not value:
        return mark_safe('<span class="muted">Empty</span>')
    return format_html('<bdi class="prose">{}</bdi>', visible(value))


@dataclass(frozen=True)
class Change:
    path: tuple[str, ...]
    before: object = None
    after: object = None
    added: bool = False
    removed: bool = False


def changes(before: object, after: object, path: tuple[str, ...] = ()) -> Iterator[Change]:
    """The fields that differ. Objects are compared key by key, anything else as a whole."""
    if not (isinstance(before, Mapping) and isinstance(after, Mapping)):
        # Python holds that True == 1, and JSON does not.
        if _canonical(before) != _canonical(after):
            yield Change(path or ("Value",), before, after)
        return
    for key in {**before, **after}:
        here = (*path, label(key))
        if key not in before:
            yield Change(here, after=after[key], added=True)
        elif key not in after:
            yield Change(here, before=before[key], removed=True)
        else:
            yield from changes(before[key], after[key], here)


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=str)

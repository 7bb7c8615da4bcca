"""Filling `{placeholders}` with an effect's fields, and picking values out of an answer."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from core.rules import jsontext

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w.-]*)\}")


def placeholders(template: Any) -> set[str]:
    """The top-level name of each placeholder, such as `arguments` for `{arguments.note}`."""
    texts = (leaf for _, leaf in jsontext.leaves(template) if isinstance(leaf, str))
    return {name.partition(".")[0] for text in texts for name in _PLACEHOLDER.findall(text)}


def pick(value: Any, path: str) -> Any:
    """The value at a dotted path, or None. The empty path is the value itself."""
    for step in filter(None, path.split(".")):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def fill_url(template: str, values: dict[str, Any]) -> str:
    # A value of only dots would otherwise climb the path.
    return _fill(template, values, lambda text: quote(text, safe="") if text.strip(".") else "%2E" * len(text))


def fill_header(template: str, values: dict[str, Any]) -> str:
    return _fill(template, values, lambda text: quote(text, safe="!#$&'()*+-./:=?@[]^_`|~"))


def fill_json(template: Any, values: dict[str, Any]) -> Any:
    """A string that is one placeholder becomes its value, whatever its type."""
    if isinstance(template, dict):
        return {key: fill_json(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill_json(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    return pick(values, whole[1]) if whole else _fill(template, values, str)


def _fill(template: str, values: dict[str, Any], escape: Callable[[str], str]) -> str:
    def text(found: re.Match[str]) -> str:
        value = pick(values, found[1])
        return escape("" if value is None else value if isinstance(value, str) else jsontext.dumps(value))

    return _PLACEHOLDER.sub(text, template)

"""Finding words in content, and hiding them by position."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import regex

MARK = "[blacked out]"
# The number of a key or a value, in the order in which they are written, then where the words start and end in it.
Span = tuple[int, int, int]

# Scripts that put spaces between words. In others, a name runs straight into the text around it.
_LETTER = r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{Nd}]"
# Text often holds JSON, in which a line break is a backslash and a letter.
_BREAK = r"\\[nrt]"


def pattern_of(words: str) -> regex.Pattern[str]:
    """Matches these whole words in any letter case and spacing, also as JSON would escape them."""
    parts = words.split()
    spellings = (dict.fromkeys((part, json.dumps(part)[1:-1])) for part in parts)
    body = rf"(?:\s|{_BREAK})+".join(f"(?:{'|'.join(map(regex.escape, each))})" for each in spellings)
    before = rf"(?:(?<!{_LETTER})|(?<={_BREAK}))" if regex.match(_LETTER, parts[0][0]) else ""
    after = rf"(?!{_LETTER})" if regex.match(_LETTER, parts[-1][-1]) else ""
    return regex.compile(before + body + after, regex.IGNORECASE)


def find(pattern: regex.Pattern[str], content: Any) -> list[Span]:
    return [
        (number, *found.span()) for number, text in enumerate(texts_in(content)) for found in pattern.finditer(text)
    ]


def words_at(span: Span, content: Any) -> str:
    number, start, end = span
    return texts_in(content)[number][start:end]


def hide(spans: Iterable[Span], content: Any) -> Any:
    """A copy of `content` with `MARK` in place of each span. Spans that overlap become one."""
    by_number = defaultdict(list)
    for number, start, end in sorted(spans):
        by_number[number].append((start, end))
    numbers = count()

    def change(text: str) -> str:
        pieces, done = [], 0
        for start, end in by_number.get(next(numbers), ()):
            if start >= done:
                pieces += [text[done:start], MARK]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    return _rewrite(content, change) if by_number else content


def texts_in(content: Any) -> list[str]:
    """Its keys, strings and numbers, in order."""
    texts = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    _rewrite(content, collect)
    return texts


def _rewrite(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        fields: dict[str, Any] = {}
        for key, item in value.items():
            name = change(key)
            # Two hidden keys must not become one.
            while name in fields:
                name += f" ({len(fields) + 1})"
            fields[name] = _rewrite(item, change)
        return fields
    if isinstance(value, list):
        return [_rewrite(item, change) for item in value]
    if value is None or isinstance(value, bool):
        return value
    changed = change(text := str(value))
    return value if changed == text else changed

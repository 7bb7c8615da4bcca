"""Masks credentials and shortens long values before a transcript's text is stored."""

import json
from typing import Any

from retention.rules import credentials

MAX_TEXT_LENGTH = 4_000
MAX_JSON_LENGTH = 16_000


class Redactor:
    """Masks and shortens the values of one run, and counts what it did."""

    def __init__(self) -> None:
        self.masked = 0
        self.shortened = 0
        self.has_bad_characters = False

    def text(self, text: str) -> str:
        masked: str = credentials.mask(text)[0]
        self.masked += masked.count(credentials.MASK) - text.count(credentials.MASK)
        self.has_bad_characters |= "\ufffd" in text
        return masked

    def value(self, value: Any) -> Any:
        kept = self._kept(value)
        written = json.dumps(kept, ensure_ascii=False)
        return kept if len(written) <= MAX_JSON_LENGTH else self._shorten(written)

    def fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        kept = self.value(fields)
        return kept if isinstance(kept, dict) else {"excerpt": kept}

    def _kept(self, value: Any) -> Any:
        if isinstance(value, str):
            # Masking comes first, since half a key would no longer be recognised.
            return self._shorten(self.text(value))
        if isinstance(value, list):
            return [self._kept(inner) for inner in value]
        if isinstance(value, dict):
            return {self.text(key): self._kept(inner) for key, inner in value.items()}
        return value

    def _shorten(self, text: str) -> str:
        if len(text) <= MAX_TEXT_LENGTH:
            return text
        self.shortened += 1
        return f"{text[:MAX_TEXT_LENGTH]}… [{len(text) - MAX_TEXT_LENGTH:,} more characters]"

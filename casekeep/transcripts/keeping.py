"""What may be kept of a transcript's text: no credentials, and nothing bulky."""

import json
from typing import Any

from retention.rules import credentials

LONGEST_TEXT = 4_000
LONGEST_JSON = 16_000


class Keeper:
    """Masks and shortens the values of one run, and counts what it did."""

    def __init__(self) -> None:
        self.masked = 0
        self.shortened = 0

    def text(self, text: str) -> str:
        masked: str = credentials.mask(text)[0]
        self.masked += masked.count(credentials.MASK) - text.count(credentials.MASK)
        return masked

    def value(self, value: Any) -> Any:
        kept = self._kept(value)
        written = json.dumps(kept, ensure_ascii=False)
        return kept if len(written) <= LONGEST_JSON else self._shorten(written)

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
        if len(text) <= LONGEST_TEXT:
            return text
        self.shortened += 1
        return f"{text[:LONGEST_TEXT]}… [{len(text) - LONGEST_TEXT:,} more characters]"

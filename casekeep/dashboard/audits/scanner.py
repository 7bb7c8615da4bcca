"""Scanning content for secrets and personal data. It gives a field and a category, never the value."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import phonenumbers
from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import BasePlugin, RegexBasedDetector
from detect_secrets.plugins.keyword import KeywordDetector
from stdnum import iban, luhn

from retention.rules import credentials

# Some of the library's patterns are slow on a long line, so text is read in overlapping chunks.
CHUNK_LENGTH, OVERLAP = 500, 150

_EMAIL = re.compile(r"[\w.+-]@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}")
_CARD = re.compile(r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])")
_IBAN = re.compile(r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b")
_NATIONAL_PHONE = re.compile(
    r"(?<![\w-])(?:(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}|0\d{2,4} \d{3,4} ?\d{3,4})(?![\w-])"
)
_SPOKEN_PASSWORD = re.compile(r"\b(?:password|passcode|passphrase)(?: is |: ?|=)\S{4}", re.IGNORECASE)


def scan(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    """The dotted path of each field that looks sensitive, and what it seems to hold."""
    if isinstance(value, dict):
        for key, item in value.items():
            # A key may itself be sensitive, and must then be left out of the path.
            in_key = _categories(key, "")
            step = "…" if in_key else key[:60]
            if in_key:
                yield ".".join((*path, step)), in_key
            yield from scan(item, (*path, step))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from scan(item, (*path, str(index)))
    elif isinstance(value, str | int) and (categories := _categories(str(value), path[-1] if path else "")):
        yield ".".join(path), categories


def _categories(text: str, name: str) -> list[str]:
    chunks = (text[at : at + CHUNK_LENGTH + OVERLAP] for at in range(0, len(text), CHUNK_LENGTH))
    found = {category for chunk in chunks for category in (*_secrets(chunk), *_personal_data(chunk))}
    # A field such as "password" is suspect whatever it holds.
    if name and any(KeywordDetector().analyze_string(f'"{name}": "{text[:100]}"')):
        found.add("Password or key")
    return sorted(found)


def _secrets(text: str) -> Iterator[str]:
    if credentials.MASK in text:
        yield "Credential, already removed"
    if credentials.found_in(text):
        yield "Credential"
    if _SPOKEN_PASSWORD.search(text) or any(KeywordDetector().analyze_string(text)):
        yield "Password or key"
    # Not `analyze_line`, which may call a provider over the network to ask whether a secret is live.
    yield from (detector.secret_type for detector in _detectors() if any(detector.analyze_string(text)))


def _personal_data(text: str) -> Iterator[str]:
    if _EMAIL.search(text):
        yield "Email address"
    if _NATIONAL_PHONE.search(text) or ("+" in text and phonenumbers.PhoneNumberMatcher(text, None).has_next()):
        yield "Phone number"
    if any(luhn.is_valid(re.sub(r"\D", "", number)) for number in _CARD.findall(text)):
        yield "Card number"
    if any(iban.is_valid(number) for number in _IBAN.findall(text)):
        yield "IBAN"


@functools.cache
def _detectors() -> list[BasePlugin]:
    """The pattern-based detectors. The entropy-based ones take every hash and identifier for a secret."""
    classes: dict[str, Any] = get_mapping_from_secret_type_to_class()
    return [each() for each in classes.values() if issubclass(each, RegexBasedDetector)]

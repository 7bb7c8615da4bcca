"""Templates of replies to a data subject. A template is text with placeholders, and is never run."""

import re
from collections.abc import Mapping
from enum import StrEnum


class ReplyKind(StrEnum):
    RECEIPT = "receipt"
    EXTENSION = "extension"
    REFUSAL = "refusal"
    COMPLETION = "completion"


MAX_LENGTH = 10_000
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_MEANINGS = {
    "request": "What they asked for, such as “a copy of your personal data”.",
    "reference": "The request's reference, or else its number.",
    "received": "The day on which it arrived.",
    "due": "The day by which it must be answered.",
    "law": "GDPR or CCPA.",
    "reason": "The reason that staff recorded.",
    "outcome": "What was done, and anything that is kept for now.",
    "backups": "For an erasure, when the backups that hold their data will be gone.",
}
_COMMON = ("request", "reference", "received", "due", "law")
_FURTHER = {
    ReplyKind.RECEIPT: (),
    ReplyKind.EXTENSION: ("reason",),
    ReplyKind.REFUSAL: ("reason",),
    ReplyKind.COMPLETION: ("outcome", "backups"),
}
_OPENING = "Hello,\n\nOn {received} you asked for {request}. Our reference is {reference}.\n\n"
_REMEDIES = "If you disagree, you can complain to your data protection authority, or go to court."
DEFAULTS = {
    ReplyKind.RECEIPT: _OPENING
    + "We have your request. Before we act on it, we check that it comes from you, and may ask you to confirm that. "
    "We will answer by {due}.",
    ReplyKind.EXTENSION: _OPENING + "We need more time, and will answer by {due}. This is why:\n\n{reason}",
    ReplyKind.REFUSAL: _OPENING + "We will not act on this request. This is why:\n\n{reason}\n\n" + _REMEDIES,
    ReplyKind.COMPLETION: _OPENING + "{outcome}\n\n{backups}\n\n" + _REMEDIES,
}


def placeholders(kind: ReplyKind) -> dict[str, str]:
    """Those that this kind of reply can use, each with its meaning."""
    return {name: _MEANINGS[name] for name in (*_COMMON, *_FURTHER[kind])}


def check_template(kind: ReplyKind, text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"Use at most {MAX_LENGTH:,} characters.")
    allowed = placeholders(kind)
    if unknown := [name for name in _PLACEHOLDER.findall(text) if name not in allowed]:
        listed = ", ".join(f"{{{name}}}" for name in allowed)
        raise ValueError(f"This reply has no placeholder {{{unknown[0][:40]}}}. Choose from {listed}.")
    if {"{", "}"} & set(_PLACEHOLDER.sub("", text)):
        raise ValueError("A brace has no partner. Write a placeholder as {due}, and use no other braces.")
    return text


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value is never read as a placeholder. An empty value leaves no empty paragraph."""
    paragraphs = (_PLACEHOLDER.sub(lambda found: values[found[1]], each) for each in template.split("\n\n"))
    return "\n\n".join(each for each in paragraphs if each.strip())

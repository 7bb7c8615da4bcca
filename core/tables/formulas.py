"""A spreadsheet runs a CSV cell that starts like a formula. An apostrophe in front makes it text."""

import re

# Text that already has such an apostrophe gets another, so that taking one off is always right.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|[\s\x00-\x1f]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def defuse(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def restore(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text

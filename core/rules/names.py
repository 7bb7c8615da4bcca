"""Names identify things such as workflows, actions and outcomes. They are not content, and are never erased."""

import unicodedata

MAX_LENGTH = 200


def check_name(name: str) -> str:
    if not name.strip() or len(name) > MAX_LENGTH:
        raise ValueError(f"Give a name of 1 to {MAX_LENGTH} characters.")
    if not name.isprintable() or name != name.strip():
        raise ValueError("Use printable characters, with no space at either end.")
    return name


def check_key(name: str) -> str:
    """A name that also stands in URLs."""
    if "/" in check_name(name) or name in {".", ".."}:
        raise ValueError("This name stands in URLs: use no slash, and more than dots alone.")
    return name


def normalise(text: str) -> str:
    """The form in which two spellings of one subject are equal."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()

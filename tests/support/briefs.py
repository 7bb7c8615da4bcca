"""Reading a brief's text as a worker would, with no help from its structure."""

import re


def sections_of(text):
    _, *pieces = re.split(r"^## (.+)\n", text, flags=re.M)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def mark_of(text, phrase):
    """The mark on the line that holds a phrase or, if that is quoted, on the line that introduces it."""
    lines = text[: text.index(phrase) + 1].splitlines()
    own = next(line for line in reversed(lines) if not line.startswith(">"))
    return found[1].lower() if (found := re.match(r"- ([A-Z ]+): ", own)) else "current"

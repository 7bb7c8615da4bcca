"""The forms in which typed text is compared and kept."""

import re

from core.rules.names import normalise


def words(text: str) -> str:
    """Lower case, with one space for any punctuation: `Event_Age` and `eventAge.` are both `event age`."""
    return " ".join(re.findall(r"[^\W_]+", normalise(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))))


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", re.sub(r"\x1b\[[\d;]*m", "", text)).split())


def quoted(text: str) -> str:
    line = one_line(text)
    return f"“{line[:60]}…”" if len(line) > 60 else f"“{line}”"


class UncertainError(Exception):
    """A rule cannot be read with certainty. The message says why, and what to write."""

"""The few sentences that stand in for a transcript."""

import re
from collections.abc import Iterable

from casekeep.transcripts.values import snake_case

# What a runtime adds to a user's turn, and the end marks of simulated users.
NOT_THE_USERS = re.compile(
    r"<(system-reminder|environment_context|user_instructions)>.*?(?:</\1>|\Z)|###[A-Z_-]+###", re.S
)
GREETING = re.compile(
    r"(?:hi|hello|hey|greetings|good (?:morning|afternoon|evening))(?: there)?\s*(?:[!,.]+\s*|$)",
    re.I,
)
SMALL_TALK = re.compile(r"(?:(?:can|could) you help(?: me)?|i need (?:some )?help|help)?\W*", re.I)
SENTENCE_END = re.compile(r"[.!?](?= )|[。!?]")


def objective(user_texts: Iterable[str]) -> str:
    """The first thing that the user asked for, without its greeting."""
    for text in user_texts:
        said = NOT_THE_USERS.sub(" ", text).strip()
        if greeting := GREETING.match(said):
            said = said[greeting.end() :]
            first_word = said.partition(" ")[0]
            said = said[:1].upper() + said[1:] if first_word.isalpha() else said
        if not SMALL_TALK.fullmatch(said):
            return excerpt(said, 240)
    return ""


def excerpt(text: str, limit: int) -> str:
    """The text on one line, cut at the end of a sentence where one is near."""
    line = " ".join(text.replace("**", "").replace("\0", " ").split())
    if len(line) <= limit:
        return line
    ends = [match.end() for match in SENTENCE_END.finditer(line, 0, limit)]
    if ends and ends[-1] > limit // 2:
        return line[: ends[-1]]
    words = line[: limit - 1].rpartition(" ")[0]
    return f"{words if len(words) > limit // 2 else line[: limit - 1]}…"


def describe(tool: str, subject: str) -> str:
    action = " ".join(snake_case(tool).replace("_", " ").split()).capitalize() or tool
    return f"{action}: {subject}" if subject else action


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def listed(typed: str) -> list[str]:
    """Names as a person types them, with spaces or commas between."""
    return typed.replace(",", " ").split()

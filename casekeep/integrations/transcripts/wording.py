"""Short texts made from a transcript: the objective, excerpts and descriptions."""

import re
from collections.abc import Iterable

from casekeep.integrations.transcripts.values import snake_case

# What a host adds to a user's turn, and the end marks of simulated users.
INJECTED_TEXT = re.compile(
    r"<(system[-_](?:reminder|info|notification)|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+"
    r"|[a-z]+[-_](?:context|details|instructions|info)|instructions|permissions instructions|[a-z-]+-hook|skill"
    r"|task-notification|turn_aborted|user_shell_command|user_action|uploaded_files|attached_files|additional_data)"
    r"(?: [^<>]{0,300})?>.*?(?:</\1>|\Z)|(?-i:###[A-Z_-]+###)",
    re.S | re.I,
)
INJECTED_TURN = re.compile(
    r"# AGENTS\.md instructions for |Caveat: The messages below |\[Request interrupted by user|Warmup$"
    r"|This session is being continued from a previous|This is the Gemini CLI\. |Here is a demonstration of how to"
)
# Where a host's template holds the user's own words.
REQUEST_IN_TEMPLATE = re.compile(
    r"<(task|user_query|user_request|user_message|pr_description|issue_description)>(?P<tagged>.*?)(?:</\1>|\Z)"
    r"|^(?:## My request for Codex:|.{0,100}Here's the issue text:\s+ISSUE:)(?P<headed>.*?)(?:^INSTRUCTIONS:|\Z)",
    re.S | re.M,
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
        said = INJECTED_TEXT.sub(" ", text).strip()
        if template := REQUEST_IN_TEMPLATE.search(said):
            said = (template["tagged"] or template["headed"] or "").strip()
        elif INJECTED_TURN.match(said):
            continue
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

"""The pi coding agent's session files, and the events that it prints with `--mode json`.

A session is a tree. It is read whole, in the order it was written: a call on a branch that was left, or before a
compaction, was made all the same.
"""

from collections.abc import Iterator
from dataclasses import replace

from casekeep.integrations.transcripts.conversations import Conversation, label
from casekeep.integrations.transcripts.formats.common import Message, kind_of
from casekeep.integrations.transcripts.pieces import Position, Problem

MESSAGE_ENTRIES = ("message", "message_end")
# These hold no message, or repeat one.
OTHER_ENTRIES = (
    *("compaction", "branch_summary", "custom", "label", "session_info", "model_change", "thinking_level_change"),
    *("agent_", "turn_", "message_", "tool_execution_", "auto_", "queue_update"),
)


class PiSessionReader:
    def __init__(self) -> None:
        self.sessions: list[Conversation] = []

    def take(self, value: Message, position: Position) -> bool:
        kind = kind_of(value)
        if kind == "session" and {"id", "cwd"} <= value.keys() and "messages" not in value:
            self.sessions.append(Conversation(position, [], {"conversation_id": label(value, "id")}))
            return True
        if not self.sessions or position.path[:-1] != self.sessions[-1].position.path[:-1]:
            return False
        if len(position.path) != len(self.sessions[-1].position.path):
            return False
        if kind in MESSAGE_ENTRIES and isinstance(value.get("message"), dict):
            self.sessions[-1].entries.append(value)
            return True
        return kind.startswith(OTHER_ENTRIES)

    def ready(self) -> Iterator[Conversation]:
        while len(self.sessions) > 1:
            yield from _whole(self.sessions.pop(0))

    def finish(self) -> Iterator[Conversation | Problem]:
        for session in self.sessions:
            yield from _whole(session)


def _whole(session: Conversation) -> Iterator[Conversation]:
    if session.entries:
        yield replace(session, parts_alone=[Conversation(session.position, session.entries)])

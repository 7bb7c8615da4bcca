"""The Codex CLI's rollouts. Their `response_item` lines are Responses items, and the other lines repeat those."""

from collections.abc import Iterator

from casekeep.integrations.transcripts.conversations import Conversation
from casekeep.integrations.transcripts.formats.common import Message, kind_of
from casekeep.integrations.transcripts.pieces import Position, Problem

BOOKKEEPING = ("session_meta", "turn_context", "event_msg", "compacted")


class CodexReader:
    def take(self, value: Message, position: Position) -> bool:
        return "payload" in value and kind_of(value) in BOOKKEEPING

    def ready(self) -> Iterator[Conversation]:
        return iter(())

    def finish(self) -> Iterator[Conversation | Problem]:
        return iter(())

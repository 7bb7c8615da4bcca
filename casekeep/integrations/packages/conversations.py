"""What was said in a case, from the records that its package holds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from casekeep.integrations.graphs.formatting import MessageFormatter
from casekeep.integrations.graphs.models import Entry
from casekeep.integrations.graphs.shapes import ThreadCheckpoint, ThreadPiece
from casekeep.integrations.packages.contents import Contents
from casekeep.integrations.packages.shapes import PackagedTurn
from casekeep.integrations.transcripts import dialogue
from core.db import clock
from core.rules import jsontext
from retention.queries.access import Reader
from retention.rules.vocabulary import GRAPH_CHECKPOINT

# For one case. What does not fit is still in the package, record by record.
MAX_BYTES = 4 * 1024 * 1024
_ROUTING = ("branch:", "join:", "__")


@dataclass
class Conversation:
    turns: list[PackagedTurn] = field(default_factory=list)
    # A thread's other channels.
    state: dict[str, Any] = field(default_factory=dict)
    # The records that `turns` gives in full.
    records: set[UUID] = field(default_factory=set)

    def add(self, entries: Sequence[Any]) -> None:
        turns = (turn for entry in entries for turn in dialogue.turns_of(entry))
        self.turns += (PackagedTurn.from_row(turn) for turn in turns)


def conversation_in(case_id: UUID, contents: Contents) -> Conversation:
    conversation = Conversation()
    _add_thread(conversation, case_id, contents)
    _add_messages(conversation, case_id, contents)
    return conversation


def _add_messages(conversation: Conversation, case_id: UUID, contents: Contents) -> None:
    # A corrected message keeps its place.
    ids = dict.fromkeys(contents.latest(item.id) for item in contents.by_folder[case_id] if item.kind in dialogue.KINDS)
    said, room = list[bytes](), MAX_BYTES
    for record in contents.read(ids):
        if record.withheld:
            continue
        entries = dialogue.entries_in(record.content)
        texts = [jsontext.dumps(entry).encode() for entry in entries]
        digests = [hashlib.sha256(text).digest() for text in texts]
        # A worker may keep the whole conversation again at each turn.
        repeated = len(said) if len(entries) > 1 and digests[: len(said)] == said else 0
        if (room := room - sum(map(len, texts[repeated:]))) < 0:
            return
        conversation.add(entries[repeated:])
        conversation.records.add(record.id)
        said += digests[repeated:]


def _add_thread(conversation: Conversation, case_id: UUID, contents: Contents) -> None:
    saved = [item.id for item in contents.by_folder[case_id] if item.kind == GRAPH_CHECKPOINT]
    outermost = Entry.objects.filter(case=case_id, record__any=saved, nested=False).order_by("-checkpoint")
    for record in contents.read(outermost.values_list("record", flat=True)[:1] if saved else []):
        try:
            checkpoint = ThreadCheckpoint.model_validate(record.content)
        except ValidationError:
            # It is withheld, or a black-out has hidden part of its structure.
            return
        formatter = _PackageFormatter(case_id, contents)
        for name in sorted(checkpoint.channels, key=lambda name: name != "messages"):
            if not name.startswith(_ROUTING):
                value = formatter.show(checkpoint.channels[name], checkpoint.uses)
                if name == "messages" and isinstance(value, list):
                    conversation.add(value)
                else:
                    conversation.state[name] = value


class _PackageFormatter(MessageFormatter):
    """Takes a thread's pieces from the package, so that what is left out or blacked out stays so."""

    def __init__(self, case_id: UUID, contents: Contents) -> None:
        super().__init__(case_id, Reader(contents.by, clock.now()))
        self._contents, self._room = contents, MAX_BYTES
        self._loaded: dict[UUID, ThreadPiece | None] = {}

    def piece(self, id: UUID, siblings: Sequence[UUID]) -> ThreadPiece | None:
        if id not in self._loaded:
            wanted = []
            for each in dict.fromkeys([id, *siblings[-50:]]):
                item = self._contents.items.get(each)
                if item and each not in self._loaded and item.size <= self._room:
                    self._room -= item.size
                    wanted.append(each)
            self._loaded |= {record.id: _as_piece(record.content) for record in self._contents.read(wanted)}
        return self._loaded.get(id)


def _as_piece(content: Any) -> ThreadPiece | None:
    try:
        return ThreadPiece.model_validate(content)
    except ValidationError:
        return None

"""The conversation that a case came out of, for a person to read. It reads the same shapes as an import does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models.functions import Coalesce

from casekeep.integrations.transcripts import messages
from casekeep.integrations.transcripts.events import REFUSAL, TextMessage, ToolCall, UnreadableRunError
from cases.queries import cases
from cases.queries.schemas import RecoveryRecord
from retention.queries.access import Reader

KINDS = ("message", "messages", "conversation", "transcript")
MAX_CASES, MAX_RECORDS, MAX_TURNS = 50, 500, 500
_SPEAKERS = {"user": "Customer", "assistant": "Agent", "system": "Instructions to the agent"}


@dataclass(frozen=True)
class Turn:
    # `user` or `assistant`; `aside` for instructions and tools; `other` if nothing says who spoke.
    side: str
    speaker: str
    content: Any


@dataclass(frozen=True)
class Dialogue:
    turns: list[Turn]
    has_earlier: bool


def read_dialogue(record: RecoveryRecord, reader: Reader, in_thread: Sequence[Any] = ()) -> Dialogue:
    """From its LangGraph thread, or else its conversation's records, or else its latest checkpoint's `messages`."""
    entries, has_earlier = (list(in_thread), False) if in_thread else _recorded(record, reader)
    if not entries and isinstance(data := getattr(record.checkpoint, "data", None), dict) and "messages" in data:
        entries = entries_in(data["messages"])
    turns = [turn for entry in entries[-MAX_TURNS:] for turn in turns_of(entry)]
    return Dialogue(turns, has_earlier or len(entries) > MAX_TURNS)


def _recorded(record: RecoveryRecord, reader: Reader) -> tuple[list[Any], bool]:
    folders = [record.id]
    if record.conversation:
        others = cases.find(reader, conversation=record.conversation)
        folders += others.order_by("-number").values_list("pk", flat=True)[:MAX_CASES]
    kept = reader.readable().filter(folder__in=folders, kind__in=KINDS, replaced_at=None)
    # A corrected message keeps its place.
    kept = kept.order_by(Coalesce("counted_from", "created_at").desc())
    ids = list(kept.values_list("pk", flat=True)[: MAX_RECORDS + 1])
    readings = reader.read_many(ids[:MAX_RECORDS])
    entries: list[Any] = []
    for id in reversed(ids[:MAX_RECORDS]):
        more = ["(A part is withheld.)"] if readings[id].withheld else entries_in(readings[id].content)
        # A worker may keep the whole conversation again at each turn.
        entries = more if len(more) > 1 and more[: len(entries)] == entries else entries + more
    return entries, len(ids) > MAX_RECORDS


def entries_in(content: Any) -> list[Any]:
    if isinstance(content, dict) and isinstance(content.get("messages"), list):
        content = content["messages"]
    return content if isinstance(content, list) else [content]


def turns_of(entry: Any) -> Iterator[Turn]:
    """What cannot be read as a message is shown as it is, so that nothing that was said goes missing."""
    try:
        events = [event for turn in messages.read_turns([entry]) for event in turn]
    except UnreadableRunError:
        events = []
    if not events:
        yield Turn("other", "", entry)
    for event in events:
        if isinstance(event, TextMessage):
            role = "assistant" if event.role == REFUSAL else event.role
            side = {"user": "user", "assistant": "assistant", "system": "aside"}.get(role, "other")
            yield Turn(side, _SPEAKERS.get(role, ""), event.text)
        elif isinstance(event, ToolCall):
            yield Turn("aside", f"Called {event.name}", event.arguments)
        else:
            yield Turn(
                "aside", f"{'Error' if event.flagged else 'Answer'} from {event.name or 'the tool'}", event.value
            )

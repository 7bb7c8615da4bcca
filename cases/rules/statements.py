"""What carries over from a checkpoint: its summary, open questions, answers and decisions."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, TypeVar

MAX_STANDING = 200
MAX_ANSWERS = 20

Row = TypeVar("Row")


class StatementKind(StrEnum):
    """Each value is the checkpoint's field."""

    SUMMARY = "summary"
    QUESTION = "open_questions"
    ANSWER = "answered"
    DECISION = "decisions"


def texts_in(content: Any, kind: str) -> list[str | None]:
    """A checkpoint's texts of one kind, by position. A corrected checkpoint can have any shape."""
    value = content.get(kind) if isinstance(content, dict) else None
    items = [value] if kind == StatementKind.SUMMARY else value if isinstance(value, list) else []
    if kind == StatementKind.ANSWER:
        items = [item.get("answer") if isinstance(item, dict) else None for item in items]
    return [item if isinstance(item, str) and item.strip() else None for item in items]


def text_at(content: Any, kind: str, position: int) -> str | None:
    texts = texts_in(content, kind)
    return texts[position] if position < len(texts) else None


def position_after_correction(
    text: str | None, position: int, *, old: Sequence[str | None], new: Sequence[str | None]
) -> int | None:
    """Where a text is in the corrected list: moved, or reworded in its place. None if it was taken out."""
    in_place = new[position] if position < len(new) else None
    if text and text != in_place and text in new:
        return new.index(text)
    return position if in_place and (in_place == text or in_place not in old) else None


def standing_in(checkpoints: Iterable[tuple[Row, Any]]) -> Iterator[tuple[Row, StatementKind, int]]:
    """What stands after checkpoints that ended nothing by name. They come oldest first, each with its content."""
    summary: list[tuple[Row, StatementKind, int]] = []
    listed: dict[StatementKind, dict[str, tuple[Row, StatementKind, int]]] = {
        StatementKind.QUESTION: {},
        StatementKind.DECISION: {},
    }
    for checkpoint, content in checkpoints:
        if text_at(content, StatementKind.SUMMARY, 0):
            summary = [(checkpoint, StatementKind.SUMMARY, 0)]
        for kind, known in listed.items():
            for position, text in enumerate(texts_in(content, kind)):
                if text:
                    # A repeat keeps its first author, and is the last to fall past the limit.
                    known[text] = known.pop(text, (checkpoint, kind, position))
    yield from summary
    for known in listed.values():
        yield from list(known.values())[-MAX_STANDING:]

"""A graph's values as plain data for a person to read, cut short where they are long.

It reads the JSON that `CasekeepSaver` writes, and imports, builds and unpickles nothing.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from casekeep.integrations.graphs import reading
from casekeep.integrations.graphs.shapes import ThreadPiece, ThreadWrites
from retention.queries.access import Reader

LAST_ITEMS, MAX_KEYS, MAX_CHARACTERS, MAX_DEPTH = 8, 40, 1500, 24
# For a whole page.
MAX_READS, MAX_VALUES, READ_BYTES = 30, 2000, 256 * 1024
EARLIER, NOT_SHOWN = "(Earlier items are not shown.)", "(Not shown: it is too large, or no longer kept.)"
_SPEAKERS = {"human": "Person", "ai": "Model", "system": "System", "tool": "Tool"}


class ValueFormatter:
    last_items, max_characters, max_values = LAST_ITEMS, MAX_CHARACTERS, MAX_VALUES

    def __init__(self, case_id: UUID, reader: Reader) -> None:
        self._case_id, self._reader = case_id, reader
        self._pieces: dict[UUID, ThreadPiece] = {}
        self._reads_left, self._values_left = MAX_READS, self.max_values

    def written(self, part: ThreadWrites, channel: str) -> list[Any]:
        pairs = part.values if isinstance(part.values, list) else []
        values = [pair[1] for pair in pairs if isinstance(pair, list) and len(pair) == 2 and pair[0] == channel]
        return [self.show(value, part.uses) for value in values[-self.last_items :]]

    def show(self, encoded: Any, uses: Sequence[UUID], depth: int = 0) -> Any:
        self._values_left -= 1
        if depth > MAX_DEPTH or self._values_left < 0:
            return NOT_SHOWN
        depth += 1
        match encoded:
            case {"$piece": int(position)} if 0 <= position < len(uses):
                piece = self.piece(uses[position], uses)
                return self.show(piece.value, piece.uses, depth) if piece else NOT_SHOWN
            case {"$list": list(items)} | list(items):
                shown = [self.show(item, uses, depth) for item in items[-self.last_items :]]
                return [EARLIER, *shown] if len(items) > self.last_items else shown
            case {"$join": list(parts)}:
                return self._last_of(parts, uses, depth)
            case {"$dict": inner} | {"$pairs": inner} | {"$map": inner} | {"$utf8": inner} | {"$float": inner}:
                return self.show(inner, uses, depth)
            case {"$ext": _, "of": [str(module), _, {"type": str(), "content": _} as message, *_]} if module.startswith(
                "langchain_core.messages"
            ):
                return self.show(self._message(message), uses, depth)
            case {"$ext": _, "of": ["datetime", "date", [int(year), int(month), int(day)]]}:
                return f"{year:04}-{month:02}-{day:02}"
            case {"$ext": _, "of": [str(), str(), inner, *_]} | {"$ext": _, "of": inner}:
                return self.show(inner, uses, depth)
            case {"$format": "bytes" | "bytearray" | "json", "data": inner}:
                return self.show(inner, uses, depth)
            case {"$format": str(format)}:
                return f"(Only the graph's serializer can read this: {format[:40]}.)"
            case {"$base64": str(text)}:
                return f"({len(text.rstrip('=')) * 3 // 4} bytes.)"
            case {"$parts": _}:
                return NOT_SHOWN
            case dict():
                shown_keys = list(encoded)[:MAX_KEYS]
                more = {"…": f"({len(encoded) - MAX_KEYS} more.)"} if len(encoded) > MAX_KEYS else {}
                return {key[:100]: self.show(encoded[key], uses, depth) for key in shown_keys} | more
            case str() if len(encoded) > self.max_characters:
                return f"{encoded[: self.max_characters]}… ({len(encoded) - self.max_characters} more characters.)"
        return encoded

    def _last_of(self, parts: list[Any], uses: Sequence[UUID], depth: int) -> list[Any]:
        items: list[Any] = []
        for part in reversed(parts[-self.last_items - 1 :]):
            if len(items) >= self.last_items:
                return [EARLIER, *items[-self.last_items :]]
            shown = self.show(part, uses, depth)
            items = [*(shown if isinstance(shown, list) else [shown]), *items]
        return [EARLIER, *items[-self.last_items :]] if len(items) > self.last_items else items

    def piece(self, id: UUID, siblings: Sequence[UUID]) -> ThreadPiece | None:
        for wanted in (siblings[-100:], [id]):
            if id not in self._pieces and self._reads_left > 0:
                self._reads_left -= 1
                missing = set(wanted) - self._pieces.keys()
                self._pieces |= reading.pieces_of(self._case_id, missing, self._reader, room=READ_BYTES)
        return self._pieces.get(id)

    def _message(self, message: dict[str, Any]) -> dict[str, Any]:
        return _labelled(message)


class MessageFormatter(ValueFormatter):
    """For a list of messages that is shown as a conversation: much more of it, and each message in its own shape."""

    last_items, max_characters, max_values = 500, 20_000, 20_000

    def _message(self, message: dict[str, Any]) -> dict[str, Any]:
        return {name: message[name] for name in ("type", "name", "content", "tool_calls") if name in message}


def _labelled(message: dict[str, Any]) -> dict[str, Any]:
    speaker = _SPEAKERS.get(message["type"], message["type"])
    shown = {f"{speaker} {message['name']}" if message.get("name") else speaker: message["content"]}
    calls = message.get("tool_calls")
    if not (isinstance(calls, list) and calls):
        return shown
    shown_calls = {
        f"Model calls {each.get('name')}{f' ({n})' if len(calls) > 1 else ''}": each.get("args")
        for n, each in enumerate(calls, 1)
        if isinstance(each, dict)
    }
    return shown | shown_calls if message["content"] else shown_calls

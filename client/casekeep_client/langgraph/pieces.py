"""Cutting values into pieces that are sent once, and putting them together again.

A piece is known by a fingerprint of the value that it was made from, taken afresh at each save, so that a value which
was changed in place is seen to have changed. Fingerprints never leave this process.

A list is a tree of runs, eight to a group. Appending to it leaves every full run and group as it was.
"""

import hashlib
import io
import json
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from casekeep_client.langgraph.encoding import from_json, to_json
from casekeep_client.transport import Json

# Sizes are in bytes. A smaller value is cheaper to repeat than to refer to. Every message is larger.
SMALL = 160
# A smaller dict is not taken apart, and a run of small items is about this size.
MEDIUM = 2048
GROUP = 8
MAX_KEYS = 64
# Lists and dicts that lie deeper than this in one piece are not taken apart.
MAX_DEPTH = 6
# A longer piece is cut into parts, each of which fits in a request however its characters are escaped.
MAX_PIECE_BYTES, PART_BYTES = 256 * 1024, 64 * 1024


@dataclass(eq=False, slots=True)
class Piece:
    id: str
    # What is still to be sent, and the pieces that it uses. None once the server has it.
    unsent: "tuple[Any, list[Piece]] | None" = None


Known = dict[bytes, Piece]


@dataclass
class Cutter:
    """Makes the JSON of one record. `uses` gathers the pieces that it refers to."""

    serde: SerializerProtocol
    known: Known
    uses: list[Piece] = field(default_factory=list)

    def cut(self, value: Any, depth: int = 0) -> Any:
        if type(value) is list and value and depth < MAX_DEPTH:
            return self._list(value, depth + 1)
        raw = self._hashable_bytes(value)
        return self._plain(value) if len(raw) < SMALL else self._reference(value, raw)

    def inline(self, value: Any) -> Any:
        """For a value that is never the same twice, and so is worth a piece only if it is large."""
        return self._plain(value) if len(self._hashable_bytes(value)) < 4 * MEDIUM else self.cut(value)

    def _plain(self, value: Any) -> Any:
        return to_json(self.serde.dumps_typed(value))

    def _reference(self, value: Any, raw: bytes) -> Json:
        fingerprint = hashlib.sha256(raw).digest()
        if (piece := self.known.get(fingerprint)) is None:
            inner = Cutter(self.serde, self.known)
            made = _new_piece(inner._piece_content(value, len(raw)), inner.uses)
            piece = self.known.setdefault(fingerprint, made)
        self.uses.append(piece)
        return {"$piece": len(self.uses) - 1}

    def _piece_content(self, value: Any, size: int) -> Any:
        if type(value) is list and value:
            return self._list(value, 1, whole=True)
        if type(value) is dict and size >= MEDIUM and all(type(key) is str and key.isprintable() for key in value):
            # Another serializer may be hiding what it is given, and that includes the keys.
            if len(value) <= MAX_KEYS and isinstance(self.serde, JsonPlusSerializer):
                return {"$dict": {key: self.cut(item, 1) for key, item in value.items()}}
            return {"$pairs": self._list([[key, item] for key, item in value.items()], 1)}
        return self._plain(value)

    def _list(self, items: list[Any], depth: int, *, whole: bool = False) -> Any:
        """With `whole`, this is the inside of the piece for `items`, which must not refer to itself."""
        first = len(self._hashable_bytes(items[0]))
        run = GROUP if first >= SMALL else 1 << (MEDIUM // first).bit_length()
        spans = list(_spans(len(items), run, whole=whole))
        parts = [self._reference(items[span], self._hashable_bytes(items[span])) for span in spans]
        rest = items[spans[-1].stop :] if spans else items
        if all(type(item) in (int, float) or (type(item) is str and len(item) < SMALL // 2) for item in rest):
            last = self._plain(rest)
        else:
            # Lists of lists would otherwise put all their leaves in one record.
            last = {"$list": [self.cut(item, depth if len(rest) <= 2 else MAX_DEPTH) for item in rest]}
        return {"$join": [*parts, last] if rest else parts} if parts else last

    def _hashable_bytes(self, value: Any) -> bytes:
        return hashable_bytes(value, self.serde)


def _spans(length: int, run: int, *, whole: bool) -> Iterator[slice]:
    size, start = run, 0
    while size * GROUP <= length:
        size *= GROUP
    if whole and size == length:
        size //= GROUP
    while size >= run:
        while start + size <= length:
            yield slice(start, start + size)
            start += size
        size //= GROUP


def hashable_bytes(value: Any, serde: SerializerProtocol) -> bytes:
    """Bytes that differ whenever the values do. They are only hashed, never loaded."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    # Without its memo, equal values give equal bytes, whichever objects they happen to share.
    pickler.fast = True
    try:
        pickler.dump([_fields(item) for item in value] if type(value) is list else _fields(value))
    except Exception:
        format, data = serde.dumps_typed(value)
        return f"{format}:".encode() + data
    return buffer.getvalue()


def _fields(value: Any) -> Any:
    """Several times quicker than letting a message pickle itself."""
    kind = type(value)
    if BaseMessage in kind.__mro__:
        return "\0message", kind.__module__, kind.__qualname__, value.__dict__, value.__pydantic_extra__
    return value


def _new_piece(value: Any, uses: list[Piece]) -> Piece:
    if len(json.dumps(value)) > MAX_PIECE_BYTES:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        parts = [Piece(str(uuid4()), (part, [])) for part in _parts_of(text)]
        value, uses = {"$parts": len(parts)}, [*uses, *parts]
    return Piece(str(uuid4()), (value, uses))


def _parts_of(text: str) -> Iterator[str]:
    """Cut between words where it can, since the server looks for credentials in each part alone."""
    start = 0
    while start < len(text):
        end = start + PART_BYTES
        if end < len(text):
            end = max(text.rfind(gap, start + PART_BYTES // 2, end) for gap in (" ", '"', "\\n")) + 1 or end
        yield text[start:end]
        start = end


def unsent(pieces: Sequence[Piece], found: dict[Piece, Json] | None = None) -> dict[Piece, Json]:
    """The pieces that the server lacks, each after the ones that it uses."""
    found = {} if found is None else found
    for piece in pieces:
        if (content := piece.unsent) and piece not in found:
            value, uses = content
            unsent(uses, found)
            found[piece] = {"value": value, "uses": [each.id for each in uses]}
    return found


@dataclass
class Joiner:
    """Rebuilds values from the pieces that the server gave. `known` learns them, so that they are not sent back."""

    serde: SerializerProtocol
    pieces: Mapping[str, Json]
    known: Known | None

    def join(self, encoded: Any, uses: Sequence[str]) -> Any:
        match encoded:
            case {"$piece": position}:
                return self._piece(uses[position])
            case {"$list": items}:
                return [self.join(item, uses) for item in items]
            case {"$join": parts}:
                return [item for part in parts for item in self.join(part, uses)]
            case {"$dict": fields}:
                return {key: self.join(item, uses) for key, item in fields.items()}
            case {"$pairs": pairs}:
                return dict(self.join(pairs, uses))
            case {"$parts": count}:
                return self.join(json.loads("".join(self.pieces[id]["value"] for id in uses[-count:])), uses)
        return self.serde.loads_typed(from_json(encoded))

    def _piece(self, id: str) -> Any:
        value = self.join(self.pieces[id]["value"], self.pieces[id]["uses"])
        if self.known is not None:
            self.known[hashlib.sha256(hashable_bytes(value, self.serde)).digest()] = Piece(id)
        return value

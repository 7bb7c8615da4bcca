"""Finds lists of messages at any depth in a JSON value."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from casekeep.integrations.transcripts.events import Event
from casekeep.integrations.transcripts.messages import read_turns, role_of, unwrap
from casekeep.integrations.transcripts.pieces import MAX_DEPTH, Position, Problem
from casekeep.integrations.transcripts.values import identifier, parsed, snake_case

NO_MESSAGES = "It holds no messages in a shape that Casekeep reads."
CONVERSATION_KEYS = ("conversation_id", "thread_id", "session_id", "chat_id")
# An evaluation set keeps the expected answer beside the actual one.
EXPECTED_ANSWER_PREFIXES = ("expected", "ideal", "gold", "ground_truth", "reference")


@dataclass(frozen=True)
class Conversation:
    """A list of messages, with the fields that stand beside it."""

    position: Position
    entries: list[Any]
    fields: dict[str, Any] = field(default_factory=dict)
    # A request with its response: one step of a run, which a later step may repeat.
    exchange: bool = False
    # Reached through a list, so the objects further out describe many runs and not this one.
    listed: bool = False
    # One message that stood alone, and is a run only together with others.
    lone: bool = False
    # Its events, where a reader has made them itself and there are no entries.
    turns: list[list[Event]] | None = None
    # The runs that its parts make when they are not read as a log. What was imported as one of them is not new.
    parts_alone: list["Conversation"] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_reply(self) -> bool:
        roles = [role_of(message) for entry in self.entries if (message := unwrap(entry))]
        return roles[:1] == ["assistant"] and "user" not in roles

    def read(self) -> list[list[Event]]:
        return read_turns(self.entries) if self.turns is None else self.turns


def label(fields: Any, *keys: str) -> str:
    """The first of these fields that holds an identifier, in any spelling of its key."""
    if not isinstance(fields, dict):
        return ""
    named = {snake_case(key): identifier(value) for key, value in fields.items()}
    return next((named[key] for key in keys if named.get(key)), "")


def find(value: Any, position: Position) -> Iterator[Conversation | Problem]:
    if len(position.path) > MAX_DEPTH:
        yield Problem(Position(position.line, position.path[:2]), "It is nested too deeply.")
    elif isinstance(value, str):
        if ('"role"' in value or '"call_id"' in value) and (inner := parsed(value)) is not value:
            yield from find(inner, position)
    elif isinstance(value, list):
        yield from _in_list(value, position)
    elif isinstance(value, dict):
        if unwrap(value) is value:
            yield Conversation(position, [value], lone=True)
        else:
            yield from _in_object(value, position)


def _in_list(values: list[Any], position: Position) -> Iterator[Conversation | Problem]:
    if _is_conversation(values):
        # Of several choices offered by a model, only one is acted on.
        are_choices = all(isinstance(v, dict) and {"message", "index"} <= v.keys() for v in values)
        if are_choices and "finish_reason" in values[0]:
            values = values[:1]
        yield from _by_conversation(values, position)
        return
    results = [list(find(value, position.child(i))) for i, value in enumerate(values)]
    holds_runs = any(isinstance(item, Conversation) for result in results for item in result)
    for index, result in enumerate(results):
        if holds_runs and not result:
            yield Problem(position.child(index), NO_MESSAGES)
        for item in result:
            yield replace(item, listed=True) if isinstance(item, Conversation) else item


def _is_conversation(values: list[Any]) -> bool:
    """Whether the list is of messages, and not of runs with a stray message among them."""
    others = [value for value in values if not unwrap(value)]
    if len(others) == len(values):
        return False
    return not any(
        isinstance(inner, list) and any(map(unwrap, inner))
        for other in others
        if isinstance(other, dict)
        for inner in other.values()
    )


def _by_conversation(entries: list[Any], position: Position) -> Iterator[Conversation]:
    """A table of messages may mix conversations, each row naming its own."""
    groups: dict[str, list[Any]] = {}
    starts: dict[str, int] = {}
    name = ""
    for index, entry in enumerate(entries):
        name = conversation_of(entry, in_table=not position.path) or name
        groups.setdefault(name, []).append(entry)
        starts.setdefault(name, index)
    if len(groups.keys() - {""}) < 2:
        yield Conversation(position, entries, {"conversation_id": name} if name else {})
        return
    for name, group in groups.items():
        if any(map(unwrap, group)):
            yield Conversation(position.child(starts[name]), group, {"conversation_id": name}, listed=True)


def conversation_of(entry: Any, *, in_table: bool) -> str:
    return label(entry, *CONVERSATION_KEYS, *(("run_id", "trace_id") if in_table else ()))


def _in_object(holder: dict[str, Any], position: Position) -> Iterator[Conversation | Problem]:
    own: dict[str, Conversation] = {}
    fields: dict[str, Any] = {}
    members = {key: list(find(value, position.child(key))) for key, value in holder.items()}
    expected = {key for key in holder if key.lower().startswith(EXPECTED_ANSWER_PREFIXES)}
    if any(results for key, results in members.items() if key not in expected):
        members = {key: results for key, results in members.items() if key not in expected}
    for key, results in members.items():
        if not results:
            fields[key] = holder[key]
        elif len(results) == 1 and isinstance(results[0], Conversation) and not results[0].listed:
            own[key] = results[0]
        else:
            yield from results
    if any(not part.lone and not part.is_reply for part in own.values()):
        # A prompt that stands beside the messages is no second run.
        own = {key: part for key, part in own.items() if not part.lone or part.is_reply}
    if joined := _as_exchange(list(own.values()), fields):
        yield replace(joined, position=position)
    elif len(own) == 1:
        (only,) = own.values()
        yield replace(only, position=position, fields=fields | only.fields)
    else:
        for key, found in own.items():
            yield replace(found, fields={"run_key": key} | found.fields, listed=True)


def _as_exchange(parts: list[Conversation], fields: dict[str, Any]) -> Conversation | None:
    """Join a request's messages with the response that stands beside them."""
    replies = [part for part in parts if part.is_reply]
    requests = [part for part in parts if not part.is_reply]
    if not requests and len(replies) == 1:
        # The Responses API takes a bare string in place of the first message.
        asked = [fields, *(value for value in fields.values() if isinstance(value, dict))]
        if prompt := next(filter(None, (label(f, "input", "prompt") for f in asked)), ""):
            requests = [Conversation(replies[0].position, [{"role": "user", "content": prompt}])]
    if len(requests) != 1 or not replies:
        return None
    entries, fields = list(requests[0].entries), fields | requests[0].fields
    for reply in replies:
        known = [unwrap(entry) for entry in entries[-len(reply.entries) :]]
        if known != [unwrap(entry) for entry in reply.entries]:
            entries += reply.entries
        fields = reply.fields | fields | {"response_id": label(reply.fields or fields, "id")}
    return Conversation(requests[0].position, entries, fields, exchange=True)

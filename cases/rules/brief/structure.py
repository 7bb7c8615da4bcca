"""A brief as data. Casekeep's own words and stored text are kept apart, so that no renderer can mix them up."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum, auto
from itertools import zip_longest
from typing import LiteralString
from uuid import UUID


class Topic(StrEnum):
    """The sections' headings, in order."""

    OBJECTIVE = "Objective"
    NEXT = "Next steps"
    BLOCKERS = "In the way"
    LIMITS = "Authority and limits"
    EFFECTS = "Done so far"
    NOTES = "Decisions and notes that stand"
    DOUBTS = "In doubt"
    EVIDENCE = "Evidence"
    CHANGES = "What changed"
    RECORDS = "Records"


class ItemKind(StrEnum):
    OBJECTIVE = "objective"
    OWNER = "owner"
    NEXT_STEP = "next_step"
    BLOCKER = "blocker"
    WAIT = "wait"
    AUTHORITY = "authority"
    ARGUMENTS = "argument_list"
    PROHIBITION = "prohibition"
    REFUSAL = "refusal"
    LIMIT = "limit"
    EFFECT = "effect"
    OUTCOME = "outcome"
    HANDOFF_NOTE = "handoff_note"
    PINNED_RECORD = "pinned_record"
    DECISION = "decision"
    CONFLICT = "conflict"
    OPEN_QUESTION = "open_question"
    QUESTION = "question"
    ANSWER = "answer"
    SUMMARY = "summary"
    FINDING = "finding"
    SOURCE = "source"
    CHANGE = "change"
    DATA = "saved_state"
    RECORD = "record"


class ItemOrigin(StrEnum):
    """Whose word an item is."""

    CASEKEEP = "casekeep"
    # The request, as it was opened or amended.
    TASK = "task"
    PERSON = "person"
    AGENT = "agent"
    UNKNOWN = "unknown"


class Rank(IntEnum):
    """The order in which room is given to what does not bound the work."""

    FIRST = auto()
    EVIDENCE = auto()
    HISTORY = auto()
    DETAIL = auto()
    LAST = auto()


CURRENT = "current"


@dataclass(frozen=True, slots=True)
class Part:
    """A piece of a sentence. It is one of three: Casekeep's own words, a stored name, or a time."""

    own: str = ""
    name: str | None = None
    time: datetime | None = None


Words = tuple[Part, ...]
Value = Words | str | int | datetime | list[str] | None


def say(template: LiteralString, *values: Value) -> Words:
    """Fill each `{}` with a value. Every string is taken for stored text, unless it is a member of an enum."""
    parts: list[Part] = []
    for own, value in zip_longest(template.split("{}"), values, fillvalue=()):
        parts += [Part(str(own)), *_parts(value)]
    return tuple(part for part in parts if part != Part())


def _parts(value: Value) -> Words:
    match value:
        case tuple():
            return value
        case list():
            return tuple(part for name in value for part in (Part(", "), Part(name=name)))[1:]
        case datetime():
            return (Part(time=value),)
        case StrEnum() | int():
            return (Part(str(value).replace("_", " ")),)
        case None:
            return (Part("(not available)"),)
    return (Part(name=value),)


@dataclass(frozen=True, slots=True)
class Quote:
    """Stored text. It is None if it is erased, or withheld from this reader."""

    text: str | None
    # What introduces it, unless the item's own words do.
    label: Words = ()
    shortened: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    topic: Topic
    kind: ItemKind
    words: Words
    quotes: tuple[Quote, ...] = ()
    origin: ItemOrigin = ItemOrigin.CASEKEEP
    by: str | None = None
    at: datetime | None = None
    # `current`, or a word of Casekeep's such as `challenged`, `overruled`, `stale`, `changed` or `unknown`.
    standing: str = CURRENT
    record: UUID | None = None
    # The outcomes that it bears on. With none, it bears on all.
    outcomes: tuple[str, ...] = ()
    # The conflict, wait, question, refusal, attempt or proposal that it tells of.
    about: UUID | None = None
    # A blocker's code, or an outcome's `next`.
    code: str = ""
    # The API call that takes this step. It holds no stored text.
    call: str = ""
    # What bounds the work has no rank, and is never cut.
    rank: Rank | None = None
    # Its quotes may be cut to this many characters. With None, it is given whole or left out.
    excerpt: int | None = None


@dataclass(frozen=True, slots=True)
class Section:
    topic: Topic
    items: tuple[Item, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Brief:
    case: UUID
    number: int
    as_of: datetime
    verdict: StrEnum
    # The outcome that it was narrowed to.
    outcome: str | None = None
    items: tuple[Item, ...] = ()
    # How many items of each kind were left out.
    omitted: tuple[tuple[ItemKind, int], ...] = ()

    @property
    def sections(self) -> list[Section]:
        sections = (Section(topic, tuple(item for item in self.items if item.topic == topic)) for topic in Topic)
        return [section for section in sections if section.items]

"""Reduces a run to what a case keeps: the request, the writes, and a count of the reads."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import IO, Any

from casekeep.transcripts import wording
from casekeep.transcripts.calls import Call, Result, pair
from casekeep.transcripts.finding import CONVERSATION_KEYS, label
from casekeep.transcripts.keeping import Keeper
from casekeep.transcripts.messages import Said
from casekeep.transcripts.pieces import Position, Problem
from casekeep.transcripts.stitching import Run, read_runs
from casekeep.transcripts.subjects import DEFAULT_SUBJECT_FIELDS, NAMES_THE_REQUEST, acted_on, people
from casekeep.transcripts.values import canonical, identifier, snake_case

DEFAULT_READS = ("get_*", "list_*", "search_*", "find_*", "read_*", "think", "calculate")
TELLS_RUNS_APART = frozenset(
    {"id", "uuid", "name", "run", "run_key", "trial", "attempt", "seed", "sample", "epoch"}
    | {"index", "timestamp", "created", "created_at", "start_time", "started_at"}
)
# A model rewords these when it tries again.
FREE_TEXT = frozenset({"reason", "note", "notes", "comment", "memo", "description", "summary"})


@dataclass(frozen=True)
class Options:
    reads: Sequence[str] = DEFAULT_READS
    subject_fields: Sequence[str] = DEFAULT_SUBJECT_FIELDS

    def is_read(self, tool: str) -> bool:
        # An MCP client puts the server's name first, as in `mcp__shop__get_order`.
        names = {tool.casefold(), tool.rpartition("__")[2].casefold()}
        return any(fnmatchcase(name, pattern.casefold()) for name in names for pattern in self.reads)


@dataclass(frozen=True)
class Write:
    tool: str
    subject: str
    arguments: dict[str, Any]
    call_id: str
    result: Result
    response: Any
    possible_duplicate: bool


@dataclass(frozen=True)
class Digest:
    position: Position
    reference: str
    conversation: str
    objective: str
    last_reply: str
    labels: dict[str, str]
    subjects: list[str]
    reads: Counter[str]
    writes: list[Write]
    warnings: list[str]
    masked: int

    @property
    def summary(self) -> str:
        results = Counter(write.result for write in self.writes)
        words = {"acknowledged": "accepted", "failed": "rejected", "unknown": "with no known result"}
        detail = ", ".join(f"{results[r]} {words[r]}" for r in Result if results[r])
        reads = wording.counted(self.reads.total(), "read")
        writes = wording.counted(len(self.writes), "write") + (f" ({detail})" if detail else "")
        return f"Imported from a transcript. The agent made {reads} and {writes}."


def read_digests(file: IO[bytes], options: Options) -> Iterator[Digest | Problem]:
    for run in read_runs(file):
        yield run if isinstance(run, Problem) else digest(run, options)


def digest(run: Run, options: Options) -> Digest:
    calls, strays = pair(run.turns)
    keeper = Keeper()
    reads: Counter[str] = Counter()
    written = []
    for call in calls:
        if call.called.hosted_read or options.is_read(call.called.name):
            reads[call.called.name] += 1
        else:
            written.append(call)
    writes = list(_writes(written, options, keeper))
    said = [event for event in run.events if isinstance(event, Said)]
    objective = wording.objective(keeper.text(s.text) for s in said if s.role == "user")
    replies = [s.text for s in said if s.role == "assistant"]
    last_reply = wording.excerpt(keeper.text(replies[-1]), 400) if replies else ""
    subjects = people(calls, run.fields, names=options.subject_fields, kept_text=f"{objective} {last_reply}")
    labels = _labels(run.fields)
    identity = hashlib.sha256(canonical([labels, run.hashes[-1]]).encode()).hexdigest()
    return Digest(
        position=run.position,
        reference=f"transcript-{identity[:20]}",
        conversation=keeper.text(label(run.fields, *CONVERSATION_KEYS))[:200],
        objective=objective or _objective_from(writes),
        last_reply=last_reply,
        labels={keeper.text(key)[:200]: keeper.text(text)[:200] for key, text in list(labels.items())[:20]},
        subjects=[subject for subject in subjects if keeper.text(subject) == subject],
        reads=reads,
        writes=writes,
        warnings=list(_warnings(strays, sum(not s.role for s in said), keeper)),
        masked=keeper.masked,
    )


def _labels(fields: dict[str, Any]) -> dict[str, str]:
    """The fields that name a run. Scores and costs are left out: a later export may add them."""
    named = {snake_case(key): identifier(value) for key, value in fields.items()}
    return {
        key: text
        for key, text in sorted(named.items())
        if text and key != "response_id" and (key in TELLS_RUNS_APART or key.endswith("_id"))
    }


def _writes(calls: list[Call], options: Options, keeper: Keeper) -> Iterator[Write]:
    in_doubt: set[str] = set()
    for call in calls:
        tool, given, result = call.called.name, call.called.arguments, call.result
        arguments = given if isinstance(given, dict) else {"input": given} if given else {}
        subject = acted_on(tool, arguments, person_fields=options.subject_fields)
        effect = _effect(tool, arguments, has_subject=bool(subject))
        yield Write(
            tool=tool,
            subject=keeper.text(subject),
            arguments=keeper.fields(arguments),
            call_id=keeper.text(call.called.id)[:200],
            result=result,
            response=keeper.value(call.answer.value) if call.answer else None,
            possible_duplicate=effect in in_doubt,
        )
        if result is Result.UNKNOWN:
            in_doubt.add(effect)


def _effect(tool: str, arguments: dict[str, Any], *, has_subject: bool) -> str:
    """What the write would do, without the parts that differ each time it is asked for."""
    essential = {
        key: value
        for key, value in arguments.items()
        if not NAMES_THE_REQUEST.search(snake_case(key)) and not (has_subject and key in FREE_TEXT)
    }
    return canonical([tool, essential])


def _objective_from(writes: list[Write]) -> str:
    if not writes:
        return "A run with no request from a user"
    return wording.excerpt(wording.describe(writes[0].tool, writes[0].subject), 240)


def _warnings(strays: int, unattributed: int, keeper: Keeper) -> Iterator[str]:
    if unattributed:
        yield f"Passed over {wording.counted(unattributed, 'message')} whose role is not a known one."
    if strays:
        yield f"{wording.counted(strays, 'tool result')} matched no call, so calls may be missing."
    if keeper.masked:
        yield f"Masked {wording.counted(keeper.masked, 'credential')}. Revoke what was exposed."
    if keeper.shortened:
        yield f"Shortened {wording.counted(keeper.shortened, 'long value')}."

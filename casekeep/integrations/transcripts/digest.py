"""Reduces a run to what a case keeps: the request, the writes, and a count of the reads."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import IO, Any

from casekeep.integrations.transcripts import wording
from casekeep.integrations.transcripts.calls import Call, pair
from casekeep.integrations.transcripts.conversations import CONVERSATION_KEYS, label
from casekeep.integrations.transcripts.events import REFUSAL, TextMessage
from casekeep.integrations.transcripts.identity import Identity, labels_of
from casekeep.integrations.transcripts.pieces import Position, Problem
from casekeep.integrations.transcripts.redaction import Redactor
from casekeep.integrations.transcripts.results import Result, result_of
from casekeep.integrations.transcripts.runs import Run, read_runs
from casekeep.integrations.transcripts.subjects import DEFAULT_SUBJECT_FIELDS, REQUEST_KEY, data_subjects, write_subject
from casekeep.integrations.transcripts.unread import CALL_IN_TEXT, RESULT_IN_TEXT, holds_call
from casekeep.integrations.transcripts.values import canonical, snake_case
from core.tables.encodings import encoding_of

DEFAULT_READS = ("get_*", "list_*", "search_*", "find_*", "read_*", "think", "calculate")
# A model rewords these when it tries again.
FREE_TEXT = frozenset({"reason", "note", "notes", "comment", "memo", "description", "summary"})


@dataclass(frozen=True)
class Options:
    reads: Sequence[str] = DEFAULT_READS
    subject_fields: Sequence[str] = DEFAULT_SUBJECT_FIELDS
    encoding: str | None = None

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
    step: int
    answer_step: int | None


@dataclass(frozen=True)
class Digest:
    position: Position
    identity: Identity
    conversation: str
    objective: str
    last_reply: str
    labels: dict[str, str]
    subjects: list[str]
    # The tool of each read, by its step.
    read_steps: dict[int, str]
    writes: list[Write]
    warnings: list[str]
    masked: int
    # Its earlier steps were imported before, and are left out.
    continues: bool = False

    @property
    def reference(self) -> str:
        return self.identity.reference

    @property
    def reads(self) -> Counter[str]:
        return Counter(self.read_steps.values())

    def after(self, steps: int) -> "Digest":
        """Only the calls that came after its first `steps` steps."""
        reads = {step: tool for step, tool in self.read_steps.items() if step > steps}
        writes = [write for write in self.writes if write.step > steps]
        return replace(self, read_steps=reads, writes=writes, continues=steps > 0)

    def answered_after(self, steps: int) -> list[Write]:
        """The writes among its first `steps` steps whose results came later."""
        return [write for write in self.writes if write.step <= steps < (write.answer_step or 0)]

    @property
    def summary(self) -> str:
        results = Counter(write.result for write in self.writes)
        words = {"acknowledged": "accepted", "failed": "rejected", "unknown": "with no known result"}
        detail = ", ".join(f"{results[r]} {words[r]}" for r in Result if results[r])
        reads = wording.counted(self.reads.total(), "read")
        writes = wording.counted(len(self.writes), "write") + (f" ({detail})" if detail else "")
        since = "Since its earlier part was imported, the" if self.continues else "The"
        return f"Imported from a transcript. {since} agent made {reads} and {writes}."


def read_digests(file: IO[bytes], options: Options) -> Iterator[Digest | Problem]:
    for run in read_runs(file, encoding_of(file, options.encoding)):
        yield run if isinstance(run, Problem) else digest(run, options)


def digest(run: Run, options: Options) -> Digest:
    calls, unmatched = pair(run.turns)
    redactor = Redactor()
    steps = {id(event): step for step, event in enumerate(run.steps, start=1)}
    reads = {}
    written = []
    for call in calls:
        if call.called.hosted_read or options.is_read(call.called.name):
            reads[steps[id(call.called)]] = call.called.name
        else:
            written.append(call)
    writes = list(_writes(written, steps, options, redactor))
    said = [event for event in run.events if isinstance(event, TextMessage)]
    objective = wording.objective(redactor.text(s.text) for s in said if s.role == "user" and not s.injected)
    replies = [s.text for s in said if s.role in ("assistant", REFUSAL)]
    last_reply = wording.excerpt(redactor.text(replies[-1]), 400) if replies else ""
    subjects = data_subjects(calls, run.fields, names=options.subject_fields, kept_text=f"{objective} {last_reply}")
    labels = labels_of(run.fields)
    return Digest(
        position=run.position,
        identity=Identity(labels, run.hashes, writes[0].step if writes else None, run.other_references),
        conversation=redactor.text(label(run.fields, *CONVERSATION_KEYS))[:200],
        objective=objective or _objective_from(writes),
        last_reply=last_reply,
        labels={redactor.text(key)[:200]: redactor.text(text)[:200] for key, text in list(labels.items())[:20]},
        subjects=[subject for subject in subjects if redactor.text(subject) == subject],
        read_steps=reads,
        writes=writes,
        warnings=[
            *run.warnings,
            *_unread_calls(run, said, calls),
            *_warnings(unmatched, sum(not s.role for s in said), redactor),
        ],
        masked=redactor.masked,
    )


def _writes(calls: list[Call], steps: dict[int, int], options: Options, redactor: Redactor) -> Iterator[Write]:
    unknown_effects: set[str] = set()
    for call in calls:
        tool, given, result = call.called.name, call.called.arguments, result_of(call.called, call.answer)
        arguments = given if isinstance(given, dict) else {"input": given} if given else {}
        subject = write_subject(tool, arguments, person_fields=options.subject_fields)
        effect = _effect(tool, arguments, has_subject=bool(subject))
        yield Write(
            tool=tool,
            subject=redactor.text(subject),
            arguments=redactor.fields(arguments),
            call_id=redactor.text(call.called.id)[:200],
            result=result,
            response=redactor.value(call.answer.value) if call.answer else None,
            possible_duplicate=effect in unknown_effects,
            step=steps[id(call.called)],
            answer_step=steps[id(call.answer)] if call.answer else None,
        )
        if result is Result.UNKNOWN:
            unknown_effects.add(effect)


def _effect(tool: str, arguments: dict[str, Any], *, has_subject: bool) -> str:
    """What the write would do, without the parts that differ each time it is asked for."""
    essential = {
        key: value
        for key, value in arguments.items()
        if not REQUEST_KEY.search(snake_case(key)) and not (has_subject and key in FREE_TEXT)
    }
    return canonical([tool, essential])


def _objective_from(writes: list[Write]) -> str:
    if not writes:
        return "A run with no request from a user"
    return wording.excerpt(wording.describe(writes[0].tool, writes[0].subject), 240)


def _unread_calls(run: Run, said: list[TextMessage], calls: list[Call]) -> Iterator[str]:
    if count := sum(s.role == "assistant" and bool(CALL_IN_TEXT.search(s.text)) for s in said):
        yield f"Tool calls are written as text in {wording.counted(count, 'message')}, and were not read."
    elif not calls and any(s.role == "user" and RESULT_IN_TEXT.match(s.text) for s in said):
        yield "The results of tool calls are written as text, and the calls were not read."
    if not calls and holds_call(run.fields):
        yield "Tool calls stand beside the messages, in a shape that Casekeep does not read."


def _warnings(unmatched: int, unattributed: int, redactor: Redactor) -> Iterator[str]:
    if unattributed:
        yield f"Passed over {wording.counted(unattributed, 'message')} whose role is not a known one."
    if unmatched:
        yield f"{wording.counted(unmatched, 'tool result')} matched no call, so calls may be missing."
    if redactor.masked:
        yield f"Masked {wording.counted(redactor.masked, 'credential')}. Revoke what was exposed."
    if redactor.has_bad_characters:
        yield "Some characters could not be read, and are kept as \ufffd. Check the file's encoding."
    if redactor.shortened:
        yield f"Shortened {wording.counted(redactor.shortened, 'long value')}."

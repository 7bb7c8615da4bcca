"""The running total of an import, or of its preview."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from casekeep.integrations.transcripts.digest import Digest
from casekeep.integrations.transcripts.pieces import Position, Problem
from casekeep.integrations.transcripts.results import Result

MAX_LISTED = 1000


@dataclass
class Report:
    trust_receipts: bool = False
    cases: int = 0
    skipped: int = 0
    unreadable: int = 0
    # Of those that were left out, how many were about someone erased.
    erased: int = 0
    possible_duplicates: int = 0
    masked: int = 0
    writes: Counter[str] = field(default_factory=Counter)
    read_tools: Counter[str] = field(default_factory=Counter)
    write_tools: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    @property
    def runs(self) -> int:
        return self.cases + self.skipped

    @property
    def reads(self) -> int:
        return self.read_tools.total()

    def status(self, result: Result) -> str:
        return "succeeded" if self.trust_receipts and result is Result.ACKNOWLEDGED else result.value

    def add_case(self, digest: Digest) -> None:
        self.cases += 1
        self.masked += digest.masked
        self.read_tools.update(digest.reads)
        for write in digest.writes:
            self.writes[self.status(write.result)] += 1
            self.write_tools[write.tool] += 1
            self.possible_duplicates += write.possible_duplicate
        if len(self.warnings) < MAX_LISTED:
            self.warnings += (Problem(digest.position, warning) for warning in digest.warnings)

    def add_problem(self, problem: Problem) -> None:
        self.unreadable += 1
        if len(self.problems) < MAX_LISTED:
            self.problems.append(problem)

    def as_json(self) -> dict[str, Any]:
        return {
            "cases": self.cases,
            "skipped": self.skipped,
            "writes": dict(sorted(self.writes.items())),
            "reads": self.reads,
            "possible_duplicates": self.possible_duplicates,
            "masked": self.masked,
            "unreadable": self.unreadable,
            "erased": self.erased,
            "problems": [{"position": str(each.position), "message": each.message} for each in self.problems],
            "warnings": [{"position": str(each.position), "message": each.message} for each in self.warnings],
        }

    def empty_reason(self) -> str:
        if self.problems:
            first = self.problems[0]
            where = f"At {first.position}: " if first.position != Position() else ""
            return f"No run could be imported. {where}{first.message}"
        return (
            "The file holds no runs. Casekeep reads the messages of OpenAI, Anthropic, Gemini, LangChain and the "
            "Vercel AI SDK, Langfuse and OpenTelemetry traces, and pi, ADK and SWE-agent sessions."
        )

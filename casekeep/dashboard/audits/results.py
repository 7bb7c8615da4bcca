"""Summary figures for a set of audits. Only finished ones count."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from statistics import median

from casekeep.dashboard.audits.models import Audit
from casekeep.dashboard.audits.questions import CONCERNS, ELEMENTS
from core.web.display.quantities import format_percent


@dataclass(frozen=True)
class Rate:
    count: int
    of: int

    @property
    def percent(self) -> str | None:
        return format_percent(100 * self.count / self.of) if self.of else None

    def __str__(self) -> str:
        return f"{self.count} of {self.of}" if self.of else ""


@dataclass(frozen=True)
class Results:
    waiting: int
    rebuilt_in_full: Rate
    with_concerns: Rate
    rebuilt: dict[str, Rate]
    found: dict[str, Rate]
    median: timedelta | None
    p90: timedelta | None


def results_of(audits: Iterable[Audit]) -> Results:
    audits = list(audits)
    done = [audit for audit in audits if audit.finished_at]
    seconds = sorted(audit.took.total_seconds() for audit in done if audit.took is not None)
    return Results(
        waiting=sum(audit.is_waiting for audit in audits),
        rebuilt_in_full=Rate(sum(not audit.gaps for audit in done), len(done)),
        with_concerns=Rate(sum(bool(audit.concerns) for audit in done), len(done)),
        rebuilt={key: Rate(sum(key not in audit.gaps for audit in done), len(done)) for key in ELEMENTS},
        found={key: Rate(sum(key in audit.concerns for audit in done), len(done)) for key in CONCERNS},
        median=timedelta(seconds=round(median(seconds))) if seconds else None,
        p90=timedelta(seconds=round(seconds[ceil(0.9 * len(seconds)) - 1])) if seconds else None,
    )

"""What a set of audits adds up to. Only finished ones count."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from statistics import median

from casekeep.audits.models import Audit
from casekeep.audits.questions import CONCERNS, ELEMENTS


@dataclass(frozen=True)
class Rate:
    count: int
    of: int

    @property
    def percent(self) -> str | None:
        return f"{self.count / self.of:.0%}" if self.of else None

    def __str__(self) -> str:
        return f"{self.count} of {self.of}" if self.of else ""


@dataclass(frozen=True)
class Results:
    waiting: int
    whole: Rate
    concerning: Rate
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
        whole=Rate(sum(not audit.gaps for audit in done), len(done)),
        concerning=Rate(sum(bool(audit.concerns) for audit in done), len(done)),
        rebuilt={key: Rate(sum(key not in audit.gaps for audit in done), len(done)) for key in ELEMENTS},
        found={key: Rate(sum(key in audit.concerns for audit in done), len(done)) for key in CONCERNS},
        median=timedelta(seconds=round(median(seconds))) if seconds else None,
        p90=timedelta(seconds=round(seconds[ceil(0.9 * len(seconds)) - 1])) if seconds else None,
    )

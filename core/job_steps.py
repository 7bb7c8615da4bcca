"""The steps of a job, and running them so that one that fails stops no other."""

import functools
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from core.db import clock, prepared
from core.errors import Problem
from core.models.jobs import StepFailure
from core.step_pool import StepPool

Rows = Callable[[datetime], QuerySet[Any, Any]]
# The rows that wait, so that counting can stop at a limit. Work that has no rows gives its count.
Due = Callable[[datetime], QuerySet[Any, Any] | Iterable[QuerySet[Any, Any]] | int]

logger = logging.getLogger(__name__)
checks: list[Callable[[], object]] = []


class StepFailed(Problem):
    code = "step_failed"


@dataclass(frozen=True)
class Step:
    """One part of a job. `work` does a bounded batch and returns its size."""

    work: Callable[[], int]
    due: Due
    # While this holds, the step has nothing due.
    paused: Callable[[], object] = bool
    # Its own threads, if it waits for other systems.
    pool: StepPool | None = None
    # A worker skips it while there are none of these. See `register`.
    rows: Rows | None = None
    # A worker runs it no more often than this.
    min_gap: timedelta = timedelta()
    # Finding its rows takes a look at all open work, however few are due.
    sweeps: bool = False

    @property
    def name(self) -> str:
        function = self.work.func if isinstance(self.work, functools.partial) else self.work
        return f"{function.__module__}.{function.__qualname__}"

    def count_due(self, now: datetime, limit: int | None) -> int:
        if isinstance(due := self.due(now), int):
            return due
        return sum(rows.order_by()[:limit].count() for rows in ([due] if isinstance(due, QuerySet) else due))


class JobRun:
    """Runs steps of one job. A step that raises is recorded and skipped from then on. The others carry on."""

    def __init__(self, job: str) -> None:
        self.job = job
        self.errors: dict[Step, Exception] = {}

    @functools.cached_property
    def _were_failing(self) -> set[str]:
        return set(failing_steps(self.job))

    def work(self, steps: Sequence[Step]) -> int:
        for check in checks:
            check()
        done = 0
        for step in steps:
            done += self._attempt(step, step.work)
            if step.name in self._were_failing and step not in self.errors:
                self._were_failing.remove(step.name)
                StepFailure.objects.filter(job=self.job, step=step.name).update(recovered=True)
        return done

    def due(self, steps: Sequence[Step], limit: int | None = None) -> int:
        """It stops counting once it has reached `limit`."""
        now, count = clock.now(), 0
        for step in steps:
            if limit is None or count < limit:
                count += self._attempt(step, functools.partial(step.count_due, now, limit))
        return count

    def require_success(self) -> None:
        if self.errors:
            failed = ", ".join(f"{step.name} ({type(error).__name__})" for step, error in self.errors.items())
            detail = f"These steps of the {self.job} job failed, and the others ran: {failed}. The log says where."
            raise StepFailed(detail) from next(iter(self.errors.values()))

    def _attempt(self, step: Step, call: Callable[[], int]) -> int:
        try:
            return 0 if step in self.errors or step.paused() else call()
        except Exception as error:
            self.errors[step] = error
            logger.exception("The step %s failed.", step.name)
            # If the database has gone, this raises too, and ends the run.
            failure = StepFailure(job=self.job, step=step.name, error=type(error).__name__, failed_at=clock.now())
            StepFailure.objects.bulk_create(
                [failure],
                update_conflicts=True,
                unique_fields=["job", "step"],
                update_fields=["error", "failed_at", "recovered"],
            )
            return 0


@prepared.Query
def failing_steps(job: str) -> QuerySet[StepFailure, str]:
    return StepFailure.objects.filter(job=job, recovered=False).values_list("step", flat=True)

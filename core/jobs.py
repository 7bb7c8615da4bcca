"""Scheduled work. What is due lives in PostgreSQL; the broker only wakes a worker, so losing it loses nothing."""

import functools
import logging
import math
import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import cast

from celery import current_app, shared_task
from django.conf import settings
from django.db import close_old_connections, transaction
from django.db.models import Expression, F, QuerySet
from django.utils.module_loading import autodiscover_modules

from core.db import clock, prepared
from core.job_steps import Due, JobRun, Rows, Step, checks, failing_steps
from core.models.jobs import Heartbeat
from core.schedule import INTERVALS, OPTIONAL, TASK
from core.step_pool import StepPool
from core.waking import Waker
from core.web.paging import MAX_COUNT, count_label

TIME_SLICE_SECONDS = 10
PURGE_BATCH = 1000
LATENESS_MARGIN = timedelta(seconds=15)

# It writes nothing over a gap that has not been recorded.
_BEAT = """
INSERT INTO core_heartbeat AS beat (job, executor, busy, ran_at) VALUES (%s, %s, %s, clock_timestamp() + %s)
ON CONFLICT (job) DO UPDATE SET executor = excluded.executor, busy = excluded.busy, ran_at = excluded.ran_at
WHERE excluded.ran_at - beat.ran_at <= %s OR beat.late_at > beat.ran_at
"""

_started = time.monotonic()

logger = logging.getLogger(__name__)
_waker = Waker(lambda job: current_app.send_task(TASK, args=[job], retry=False))


@dataclass(frozen=True)
class Job:
    name: str
    every: timedelta
    steps: list[Step] = field(default_factory=list)
    # When this process last ran each step in a time slice, on the monotonic clock.
    _last_run: dict[Step, float] = field(default_factory=dict, init=False, compare=False)

    @property
    def late_after(self) -> timedelta:
        """For how long it may go without a run. One missed tick, or a busy worker, is no cause for alarm."""
        return 2 * self.every + LATENESS_MARGIN

    def is_late(self, idle: timedelta | None) -> bool:
        """`idle` is the time since its last run, or None if it has never run."""
        if idle is None:
            return time.monotonic() - _started > float(settings.FIRST_RUN_GRACE_SECONDS)
        return idle > self.late_after

    @property
    def local_steps(self) -> list[Step]:
        """The steps that need only the database."""
        return [step for step in self.steps if step.pool is None]

    def backlog(self) -> int:
        return JobRun(self.name).due(self.steps)

    def backlog_label(self, beat: Heartbeat | None, now: datetime) -> str:
        """The backlog for a page. A sweep that has just found nothing is taken at its word."""
        is_resting = beat and not (beat.busy or self.is_late(now - beat.ran_at))
        steps = [step for step in self.steps if not (step.sweeps and is_resting)]
        return count_label(JobRun(self.name).due(steps, MAX_COUNT + 1), MAX_COUNT)

    def run_batch(self) -> int:
        """One batch of every step that has work, in this thread."""
        run = JobRun(self.name)
        done = self._batch(run, self.steps)
        run.require_success()
        return done

    def drain(self, *, wait: bool = True) -> None:
        """Run until nothing is due. With `wait`, that includes rows that another executor has claimed."""
        run = JobRun(self.name)
        while True:
            while self._batch(run, self.local_steps):
                pass
            if not run.work(self._with_work([step for step in self.steps if step.pool])):
                if not (wait and run.due(self.steps)):
                    return run.require_success()
                time.sleep(0.2)

    def run_time_slice(self) -> None:
        """Work for up to a time slice, then rejoin the queue, so that a long job starves no other."""
        run, until = JobRun(self.name), time.monotonic() + TIME_SLICE_SECONDS
        in_turn = self._take_turns()
        while True:
            steps = self._with_work(in_turn)
            for step in steps:
                if step.pool:
                    step.pool.offer(functools.partial(self._work_in_pool, step, step.pool))
            done = run.work([step for step in steps if step.pool is None])
            self._beat(busy=bool(done or run.errors))
            if not done:
                return None
            self._log(done)
            if time.monotonic() > until:
                return wake(self.name)

    def _take_turns(self) -> list[Step]:
        """The steps that this time slice may run."""
        now = time.monotonic()
        steps = [
            each for each in self.steps if now - self._last_run.get(each, -math.inf) >= each.min_gap.total_seconds()
        ]
        self._last_run.update((step, now) for step in steps if step.min_gap)
        return steps

    def _with_work(self, steps: list[Step]) -> list[Step]:
        """Those of the steps that may have work. One statement tells, and also whether this run is late."""
        is_late, is_failing, *found = _survey(self.name, self.late_after, tuple(self.steps), clock.in_query())()
        if is_late:
            self._record_lateness()
        # Only a run shows that a step has recovered.
        if is_failing:
            return steps
        has_rows = dict(zip((step for step in self.steps if step.rows), found, strict=True))
        return [step for step in steps if has_rows.get(step, True)]

    def _work_in_pool(self, step: Step, pool: StepPool) -> None:
        try:
            close_old_connections()
            run = JobRun(self.name)
            while not pool.closing and (done := run.work([step])):
                self._log(done)
                # What it did may have made work for the other steps.
                wake(self.name)
        except Exception:
            logger.exception("The step %s could not run.", step.name)

    def _batch(self, run: JobRun, steps: list[Step]) -> int:
        done = run.work(self._with_work(steps))
        self._beat(busy=bool(done or run.errors))
        return done

    def _beat(self, *, busy: bool) -> None:
        executor = f"{socket.gethostname()}:{os.getpid()}"
        # A gap may have fallen in the middle of the batch.
        while not prepared.run(_BEAT, [self.name, executor, busy, clock.shift(), self.late_after]):
            self._record_lateness()

    def _log(self, done: int) -> None:
        logger.info("batch", extra={"fields": {"job": self.name, "done": done}})

    def _record_lateness(self) -> None:
        """Record a late run. Only the first executor after a gap does, since it sees the whole backlog."""
        now = clock.now()
        if _unrecorded_gap(self.name, now - self.late_after):
            late = _unrecorded_gap.build(self.name, now - self.late_after)
            late.update(late_at=now, late_by=now - self.every - F("ran_at"), late_backlog=self.backlog())


@prepared.Query
def _unrecorded_gap(job: str, before: datetime) -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(job=job, ran_at__lt=before).exclude(late_at__gt=F("ran_at"))


@functools.lru_cache(maxsize=32)
def _survey(job: str, late_after: timedelta, steps: tuple[Step, ...], present: Expression) -> prepared.WhichExist:
    """The time is an expression and not a parameter, so that PostgreSQL can tell how few rows are due when it plans."""
    now = cast(datetime, present)
    failing = failing_steps.build(job).filter(step__in=[step.name for step in steps])
    waiting = (step.rows(now) for step in steps if step.rows)
    return prepared.WhichExist([_unrecorded_gap.build(job, now - late_after), failing, *waiting])


_jobs = {name: Job(name, every) for name, every in INTERVALS.items() if name not in OPTIONAL}


def add(job: str) -> None:
    """Add one of the jobs that only some installations have."""
    _jobs[job] = Job(job, INTERVALS[job])


def register(
    job: str,
    *,
    work: Callable[[], int],
    rows: Rows | None = None,
    due: Due | None = None,
    paused: Callable[[], object] = bool,
    threads: int = 0,
    min_gap: timedelta = timedelta(),
    sweeps: bool = False,
) -> None:
    """Add a step to a job. Each app does this in its `tasks` module.

    With `rows`, the step costs next to nothing while there are none, so there must be some whenever it has work. The
    function runs once, with an expression for the time: it may only build a queryset. `due` defaults to them.

    A step that calls another system must ask for `threads` of its own, so that a slow answer delays no other step.
    """
    pool = StepPool(threads) if threads else None
    _jobs[job].steps.append(Step(work, due or rows or (lambda now: 0), paused, pool, rows, min_gap, sweeps))


def register_purge(job: str, expired: Rows) -> None:
    """Add a step that deletes, in batches, the rows that `expired` returns for the present time."""

    @functools.wraps(expired)  # The step takes its name from this.
    def purge() -> int:
        rows = expired(clock.now())
        return int(rows.filter(pk__in=rows.values("pk")[:PURGE_BATCH]).delete()[0])

    register(job, work=purge, rows=expired)


def before_every_batch(check: Callable[[], object]) -> None:
    """`check` runs outside any transaction. If it raises, no step runs."""
    checks.append(check)


@functools.cache
def registered() -> dict[str, Job]:
    autodiscover_modules("tasks")
    return _jobs


def has_step(job: str, step: str) -> bool:
    """Whether the step still exists. A failure may have been recorded by a release that had other steps."""
    return job in registered() and any(each.name == step for each in registered()[job].steps)


def wake(job: str) -> None:
    """Ask for a run as soon as this transaction commits. If the broker is down, beat's next tick does it."""
    transaction.on_commit(lambda: _waker.wake(job))


def finish_calls() -> None:
    """For a worker that is stopping: wait for the calls under way, so that none is left with an unknown result."""
    pools = [step.pool for job in _jobs.values() for step in job.steps if step.pool]
    for pool in pools:
        pool.closing = True
    for pool in pools:
        pool.close()


@shared_task(name=TASK)
def run_time_slice(name: str) -> None:
    if name in OPTIONAL and name not in registered():
        return
    # As at the start of a request: a connection that has died since the last turn is replaced.
    close_old_connections()
    registered()[name].run_time_slice()

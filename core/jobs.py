"""Scheduled work. What is due lives in PostgreSQL; the broker only wakes a worker, so losing it loses nothing."""

import functools
import logging
import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from celery import current_app, shared_task
from django.conf import settings
from django.db import close_old_connections, transaction
from django.db.models import F
from django.utils.module_loading import autodiscover_modules

from core import clock
from core.models import Heartbeat
from core.waking import Waker

TASK = "casekeep.run_job"
TURN_SECONDS = 10
SLACK = timedelta(seconds=15)

_started = time.monotonic()

logger = logging.getLogger(__name__)
_waker = Waker(lambda job: current_app.send_task(TASK, args=[job], retry=False))


@dataclass(frozen=True)
class Step:
    """One kind of due row. `work` claims and finishes a bounded batch, and says how many it did."""

    work: Callable[[], int]
    due: Callable[[datetime], int]


@dataclass(frozen=True)
class Job:
    name: str
    every: timedelta
    steps: list[Step] = field(default_factory=list)

    @property
    def late_after(self) -> timedelta:
        """For how long it may go without a run. One missed tick, or a busy worker, is no cause for alarm."""
        return 2 * self.every + SLACK

    def is_late(self, idle: timedelta | None) -> bool:
        """`idle` is the time since its last run, or None if it has never run."""
        if idle is None:
            return time.monotonic() - _started > float(settings.FIRST_RUN_GRACE_SECONDS)
        return idle > self.late_after

    def backlog(self) -> int:
        now = clock.now()
        return sum(step.due(now) for step in self.steps)

    def run_batch(self) -> int:
        self._note_lateness()
        done = sum(step.work() for step in self.steps)
        # Again, since the gap may have fallen in the middle of this batch.
        self._note_lateness()
        beat = Heartbeat(job=self.name, executor=f"{socket.gethostname()}:{os.getpid()}", ran_at=clock.now())
        Heartbeat.objects.bulk_create(
            [beat], update_conflicts=True, unique_fields=["job"], update_fields=["executor", "ran_at"]
        )
        return done

    def drain(self) -> None:
        """Run until nothing is due, waiting for rows that another executor has claimed."""
        while True:
            if not self.run_batch():
                if not self.backlog():
                    return
                time.sleep(0.2)

    def _note_lateness(self) -> None:
        """Only the first executor back after a gap notes it, since that one sees all that was waiting."""
        overdue = Heartbeat.objects.filter(job=self.name, ran_at__lt=clock.in_query() - self.late_after)
        unnoted = overdue.exclude(late_at__gt=F("ran_at"))
        if unnoted.exists():
            now = clock.now()
            unnoted.update(late_at=now, late_by=now - self.every - F("ran_at"), late_backlog=self.backlog())


_SECONDS = {"reconciliation": 2, "expiry": 30, "propagation": 10, "escalation": 60, "notices": 30, "metrics": 60}
_jobs = {name: Job(name, timedelta(seconds=seconds)) for name, seconds in _SECONDS.items()}


def register(job: str, *, work: Callable[[], int], due: Callable[[datetime], int]) -> None:
    """Add a step to a job. Each app does this in its `tasks` module."""
    _jobs[job].steps.append(Step(work, due))


@functools.cache
def registered() -> dict[str, Job]:
    autodiscover_modules("tasks")
    return _jobs


def wake(job: str) -> None:
    """Ask for a run as soon as this transaction commits. If the broker is down, beat's next tick does it."""
    transaction.on_commit(lambda: _waker.wake(job))


@shared_task(name=TASK)
def take_turn(name: str) -> None:
    """Work for a while, then go to the back of the queue so that a long job starves no other."""
    # As at the start of a request: a connection that has died since the last turn is replaced.
    close_old_connections()
    job, until = registered()[name], time.monotonic() + TURN_SECONDS
    while done := job.run_batch():
        logger.info("batch", extra={"fields": {"job": name, "done": done}})
        if time.monotonic() > until:
            wake(name)
            return

"""Verifying the journal in batches, so that no request waits for it."""

from django.db.models import QuerySet, Sum

from core import jobs, journal
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Forbidden
from core.models import Actor, Stream
from core.rules.roles import Role
from retention.models import JournalCheck
from retention.queries import integrity

JOB, LOCK = "expiry", "journal check"
ROLES = (Role.PRIVACY, Role.ADMIN)
BATCH, FAULTS_KEPT = 1000, 50


def require_checker(by: Actor) -> None:
    by.require(*ROLES)
    if by.workflows:
        raise Forbidden("The journal covers every workflow, and you are entitled only to some. Ask an administrator.")


def running() -> QuerySet[JournalCheck]:
    return JournalCheck.objects.filter(finished_at=None)


@action
def start_check(*, by: Actor) -> JournalCheck:
    """If one is already running, that is the one."""
    require_checker(by)
    now = lock_names([LOCK])
    if check := running().first():
        return check
    journal.append(journal.ADMINISTRATION, "journal.check_started", by=by, at=now)
    jobs.wake(JOB)
    expected = Stream.objects.aggregate(events=Sum("length"))["events"]
    return JournalCheck.objects.create(by=by, started_at=now, expected=expected)


@action
def check_batch() -> int:
    """Check the next events, their content and their streams' heads. Writers carry on meanwhile."""
    if (check := running().select_for_update(skip_locked=True).first()) is None:
        return 0
    walk = journal.ChainWalk(check.stream, check.number, None if check.head is None else bytes(check.head))
    events = walk.next_events(BATCH)
    finished = len(events) < BATCH
    faults = [
        *walk.faults(events),
        *integrity.faults_in(events),
        *journal.head_faults(after=check.stream, through=None if finished else events[-1].stream),
    ]
    check.events += len(events)
    check.streams += len({event.stream for event in events} - {check.stream})
    check.stream, check.number, check.head = walk.stream, walk.number, walk.head
    check.fault_count += len(faults)
    check.faults = [*check.faults, *faults][:FAULTS_KEPT]
    if finished:
        check.finished_at = now = clock.now()
        journal.append(
            journal.ADMINISTRATION, "journal.checked", by=None, at=now, events=check.events, faults=check.fault_count
        )
    check.save()
    return len(events) or 1

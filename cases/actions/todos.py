"""Keeping each case's to-dos true, by running the gate again whenever its answer may have changed.

No action has to remember this. Each one journals what it did, and `follow_journal` makes the cases concerned due.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import chain
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet

from cases.actions import follow_ups
from cases.actions.escalations import raise_concern
from cases.models import Case, GateCheck, Revision, Todo
from cases.queries import affected, caps, cases
from cases.queries.approved_sends import ApprovedSend, approved_sends
from cases.queries.case_state import CaseState, can_review
from cases.queries.ownership import active_reviewers
from cases.rules import todos
from cases.rules.blockers import Code
from cases.rules.vocabulary import CaseStatus, Concern, TodoKind
from core import jobs, journal
from core.db import clock, prepared
from core.db.transactions import action
from core.models import Actor

BATCH = 50
# The longest that an open case goes unchecked, in case its answer changed with no event and at no known time.
MAX_INTERVAL = timedelta(days=1)
# A read that finds nothing changed makes no event, so a send that waits for one looks again after this.
FRESH_READ_WAIT = timedelta(seconds=5)

_MAKE_DUE = """
INSERT INTO cases_gatecheck AS r (case_id, due_at, precautionary)
SELECT id, %s, %s FROM ({}) found (id) GROUP BY id ORDER BY id
ON CONFLICT (case_id) DO UPDATE SET due_at = excluded.due_at, precautionary = excluded.precautionary
WHERE r.due_at > excluded.due_at OR NOT excluded.precautionary
"""


def catch_up() -> None:
    """Recheck one batch of cases before to-dos are listed, and wake the job if there are more."""
    if work_batch() >= BATCH:
        jobs.wake("inbox")


def catch_up_fully(*, seconds: float = 10) -> None:
    """Bring to-dos up to date with all that has happened, waiting for rechecks that others have begun.

    The newest changes come first. Whatever is left after `seconds` is left to the job.
    """
    give_up_at = time.monotonic() + seconds
    streams = list(journal.unprocessed_streams().values_list("pk", flat=True))
    while streams and time.monotonic() < give_up_at:
        if not follow_journal():
            time.sleep(0.01)
        streams = list(journal.unprocessed_streams().filter(pk__any=streams).values_list("pk", flat=True))
    now = clock.now()
    case_ids = list(due(now).order_by("precautionary", "-due_at").values_list("pk", flat=True))
    reviewers = list(active_reviewers()) if case_ids else []
    for case_id in case_ids:
        _recheck(case_id, reviewers, wait=True)
        if time.monotonic() > give_up_at:
            jobs.wake("inbox")
            return


def refresh(case_ids: list[UUID]) -> None:
    """Recheck these cases now, however long the backlog is."""
    _make_due(Case.objects.filter(pk__any=case_ids).values("pk"), clock.now(), precautionary=False)
    reviewers = list(active_reviewers())
    for case_id in case_ids:
        _recheck(case_id, reviewers, wait=True)


def work_batch() -> int:
    followed = follow_journal() if journal.unprocessed_streams().exists() else 0
    first = due(clock.now()).order_by("precautionary", "-due_at").values_list("pk", flat=True)
    if not (case_ids := list(first[:BATCH])):
        return followed
    reviewers = list(active_reviewers())
    return max(followed, sum(_recheck(case_id, reviewers) for case_id in case_ids))


def due(now: datetime) -> QuerySet[GateCheck]:
    return GateCheck.objects.filter(due_at__lte=now)


def backlog(now: datetime) -> QuerySet[Any, Any]:
    return due(now).values("pk").union(journal.unprocessed_streams().values("pk"), all=True)


@action
def follow_journal() -> int:
    news = journal.take_unprocessed(limit=BATCH)
    now = clock.now()
    for found, precautionary in chain(affected.affected_cases(news), _sharing_caps(news, now)):
        _make_due(found, now, precautionary=precautionary)
    return len(news)


def _make_due(case_ids: QuerySet[Any, Any], now: datetime, *, precautionary: bool) -> None:
    sql, parameters = case_ids.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(_MAKE_DUE.format(sql), [now, precautionary, *parameters])


def _sharing_caps(streams: Iterable[UUID], now: datetime) -> Iterator[affected.Affected]:
    if others := set(caps.cases_sharing_caps(Case.objects.filter(pk__in=list(streams)), now)):
        yield Case.objects.filter(pk__in=others).values("pk"), False


@action
def _recheck(case_id: UUID, reviewers: list[Actor], *, wait: bool = False) -> bool:
    """Run the gate on a case and store its to-dos. It takes no case lock: a concurrent change makes it due again."""
    recheck = (_lock_if_due if wait else _try_lock_if_due).first(case_id, clock.shift())
    if recheck is None:
        return False
    case, now = cases.load_unchecked_with_time(case_id)
    if case.status != CaseStatus.OPEN:
        case.todos.all().delete()
        recheck.delete()
        return True
    state = CaseState(case, now)
    ruling = state.ruling()
    needs = todos.needs_of(ruling, _staff(state, reviewers)) if todos.for_people(ruling) else []
    sends = list(approved_sends(state, ruling))
    unsent = [todos.unsent_need(each.key, each.blockers, spent=each.spent, needs=needs) for each in sends]
    follow_ups.plan(recheck, state, ruling, sends)
    _store(state, [*needs, *filter(None, unsent)], changed_at=min(recheck.due_at, now))
    recheck.due_at = min([now + MAX_INTERVAL, *(at for at in _deadlines(state, sends) if at and at > now)])
    recheck.precautionary = False
    prepared.update(recheck, ["due_at", "precautionary", "ready", "held", "follow_up_at"])
    if case.owner and not can_review(case.owner, case):
        raise_concern(case_id, Concern.OWNER_GONE)
    return True


@prepared.Query
def _lock_if_due(case_id: UUID, shift: timedelta) -> QuerySet[GateCheck]:
    return GateCheck.objects.filter(pk=case_id, due_at__lte=clock.in_query(shift)).select_for_update()


@prepared.Query
def _try_lock_if_due(case_id: UUID, shift: timedelta) -> QuerySet[GateCheck]:
    return _lock_if_due.build(case_id, shift).select_for_update(skip_locked=True)


def _staff(state: CaseState, reviewers: list[Actor]) -> todos.Staff:
    involved: dict[str, set[str]] = defaultdict(set)
    for key, author, operator, editor, needs_colleague in _authors(list(state.histories)):
        involved[key].update([author, operator, editor] if needs_colleague else [author, operator])
    return todos.Staff({each.name: each.groups for each in reviewers if can_review(each, state.case)}, involved)


@prepared.Query
def _authors(outcome_ids: list[UUID]) -> QuerySet[Revision, Any]:
    columns = "proposal__outcome__key", "by__name", "by__operator__name", "edited_by__name", "needs_colleague"
    return Revision.objects.filter(proposal__outcome__id__any=outcome_ids).values_list(*columns).distinct()


@prepared.Query
def _stored(case_id: UUID) -> QuerySet[Todo]:
    return Todo.objects.filter(case=case_id)


def _store(state: CaseState, needs: list[todos.Need], *, changed_at: datetime) -> None:
    """Save the case's to-dos. One that still applies keeps its row, and so its place in the queue."""
    stored = {_identity(todo): todo for todo in _stored(state.case.pk)}
    wanted = {_identity(todo): todo for todo in (_todo_for(need, state, changed_at) for need in needs)}
    for identity, todo in wanted.items():
        if earlier := stored.get(identity):
            todo.pk, todo.since = earlier.pk, earlier.since
    if gone := [todo.pk for identity, todo in stored.items() if identity not in wanted]:
        Todo.objects.filter(pk__in=gone).delete()
    changing = ["code", "message", "remedy", "approved_by", "group"]
    Todo.objects.bulk_create(wanted.values(), update_conflicts=True, unique_fields=["id"], update_fields=changing)


def _todo_for(need: todos.Need, state: CaseState, changed_at: datetime) -> Todo:
    blocker = need.blocker
    history = state.history_for_key(blocker.outcome) if blocker.outcome else None
    revision = history.proposal.current if history and history.proposal else None
    never_answered = blocker.code in (Code.APPROVAL_PENDING, Code.REFUSED) and history and not history.approvals
    return Todo(
        case=state.case,
        kind=need.kind,
        code=blocker.code,
        message=blocker.message,
        remedy=blocker.remedy,
        revision=revision,
        approved_by=list(need.approved_by),
        group=need.group,
        since=(revision.repeated_at or revision.at) if revision and never_answered else changed_at,
    )


def _identity(todo: Todo) -> tuple[object, ...]:
    return todo.kind, todo.revision_id, None if todo.kind == TodoKind.APPROVAL else todo.code


def _deadlines(state: CaseState, sends: list[ApprovedSend]) -> Iterator[datetime | None]:
    """The times at which the gate's answer can change with no event."""
    yield state.case.deadline
    if any(blocker.retry_after for send in sends if not send.spent for blocker in send.blockers):
        yield state.now + FRESH_READ_WAIT
    yield from (wait.until for wait in state.facts.waits)
    if any(state.overruns.values()):
        yield caps.next_release(state.case, state.histories.values(), state.now)
    for history in state.histories.values():
        yield from (approval.expires_at for approval in history.approvals if not approval.ended_at)
        yield from (refusal.expires_at for refusal in history.refusals)
        yield from (attempt.send_by for attempt in (*history.attempts, *history.neighbours) if not attempt.settled_at)
        yield from (other.settled_at + other.repeat_window for other in history.neighbours if other.settled_at)

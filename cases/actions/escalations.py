"""The job that escalates cases which nobody may be looking after, and ends that when someone is."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, OuterRef, QuerySet

from cases.actions.locking import LockedCase, load_locked_case, try_lock_case
from cases.models import Case, Escalation, Handoff
from cases.queries.idle import is_idle, is_thread_at_rest
from cases.queries.ownership import limited_actors, owner_can_review
from cases.rules.vocabulary import CaseStatus, Concern, HandoffStatus
from core.db import clock
from core.db.transactions import action

BATCH = 100
# A declined handoff escalates at once, and only a new offer or a new owner ends that.
_WATCHED = (Concern.HANDOFF_OVERDUE, Concern.IDLE, Concern.OWNER_GONE)


def cases_with_concern(concern: Concern, now: datetime) -> QuerySet[Case]:
    cases = Case.objects.filter(status=CaseStatus.OPEN)
    if concern == Concern.HANDOFF_OVERDUE:
        return cases.filter(pk__in=Handoff.objects.filter(status=HandoffStatus.OFFERED, due_at__lte=now).values("case"))
    cases = cases.exclude(is_thread_at_rest())
    if concern == Concern.OWNER_GONE:
        return cases.filter(~owner_can_review("pk"), owner__id__any=ArraySubquery(limited_actors().values("pk")))
    # One that says when it is to be looked at next is waiting, not forgotten.
    return cases.filter(is_idle(now)).exclude(next_review_at__gt=now)


def backlog(now: datetime) -> list[QuerySet[Any]]:
    return [rows(concern, now) for concern in _WATCHED for rows in (_to_raise, _to_end)]


def escalate_batch() -> int:
    now, done = clock.now(), 0
    for concern in _WATCHED:
        done += _to_end(concern, now).update(ended_at=now)
        done += sum(raise_concern(id, concern) for id in _to_raise(concern, now).values_list("pk", flat=True)[:BATCH])
    return done


def escalate(locked: LockedCase, concern: Concern) -> None:
    escalation = Escalation.objects.create(case=locked.case, concern=concern, at=locked.now)
    locked.note("case.escalated", about=escalation.pk, concern=concern)


def _to_raise(concern: Concern, now: datetime) -> QuerySet[Case]:
    raised = Escalation.objects.filter(case=OuterRef("pk"), concern=concern, ended_at=None)
    return cases_with_concern(concern, now).filter(~Exists(raised))


def _to_end(concern: Concern, now: datetime) -> QuerySet[Escalation]:
    still = cases_with_concern(concern, now).filter(pk=OuterRef("case"))
    return Escalation.objects.filter(~Exists(still), concern=concern, ended_at=None)


@action
def raise_concern(case_id: UUID, concern: Concern) -> bool:
    if not try_lock_case(case_id):
        return False
    with load_locked_case(case_id, None) as locked:
        if _to_raise(concern, locked.now).filter(pk=case_id).exists():
            escalate(locked, concern)
    return True

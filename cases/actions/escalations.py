"""The job that escalates cases which nobody may be looking after, and ends that when someone is."""

from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from cases.actions import turns
from cases.actions.turns import turn_on
from cases.models import Case, Escalation, Handoff
from cases.queries.resting import is_idle, is_thread_at_rest
from cases.rules.vocabulary import CaseStatus, Concern, HandoffStatus
from core import clock
from core.models import Actor
from core.transactions import action

BATCH = 100


def giving_concern(concern: Concern, now: datetime) -> QuerySet[Case]:
    cases = Case.objects.filter(status=CaseStatus.OPEN)
    if concern == Concern.HANDOFF_OVERDUE:
        return cases.filter(pk__in=Handoff.objects.filter(status=HandoffStatus.OFFERED, due_at__lte=now).values("case"))
    cases = cases.exclude(is_thread_at_rest())
    if concern == Concern.OWNER_GONE:
        return cases.filter(owner__in=Actor.objects.filter(is_active=False))
    # One that says when it is to be looked at next is waiting, not forgotten.
    return cases.filter(is_idle(now)).exclude(next_review_at__gt=now)


def backlog(now: datetime) -> int:
    return sum(_to_raise(concern, now).count() + _to_end(concern, now).count() for concern in Concern)


def escalate_batch() -> int:
    now, done = clock.now(), 0
    for concern in Concern:
        done += _to_end(concern, now).update(ended_at=now)
        done += sum(_raise(id, concern) for id in _to_raise(concern, now).values_list("pk", flat=True)[:BATCH])
    return done


def _to_raise(concern: Concern, now: datetime) -> QuerySet[Case]:
    raised = Escalation.objects.filter(case=OuterRef("pk"), concern=concern, ended_at=None)
    return giving_concern(concern, now).filter(~Exists(raised))


def _to_end(concern: Concern, now: datetime) -> QuerySet[Escalation]:
    still = giving_concern(concern, now).filter(pk=OuterRef("case"))
    return Escalation.objects.filter(~Exists(still), concern=concern, ended_at=None)


@action
def _raise(case_id: UUID, concern: Concern) -> bool:
    if not turns.claim(case_id):
        return False
    with turn_on(case_id, None) as turn:
        if _to_raise(concern, turn.now).filter(pk=case_id).exists():
            escalation = Escalation.objects.create(case=turn.case, concern=concern, at=turn.now)
            turn.note("case.escalated", about=escalation.pk, concern=concern)
    return True

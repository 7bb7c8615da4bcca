"""Idle cases. A conversation never says that it is over, so one that waits for nobody is closed, not escalated."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from cases.models import Attempt, Case, Conflict, Handoff, Outcome, Question, Refusal, Revision, Wait
from cases.rules.vocabulary import UNSETTLED, CaseStatus, HandoffStatus, OutcomeStatus
from core.models import Event
from retention.models import Record
from retention.rules.vocabulary import GRAPH_CHECKPOINT

# The event by which the idle job says that a thread's graph has stopped short of its end.
WAITING = "thread.waiting"


def is_idle(now: datetime) -> Q:
    """Nobody has worked on it for long, and it does not wait for something that is still to come."""
    waiting = Wait.objects.filter(case=OuterRef("pk"), ended_at=None, until__gt=now)
    return Q(~Exists(waiting), active_at__lte=now - timedelta(days=settings.IDLE_DAYS))


def is_thread() -> Q:
    """It holds a LangGraph thread, or was opened for some other conversation."""
    opened = Event.objects.filter(stream=OuterRef("pk"), type="case.opened", data__has_key="open_ended")
    return Q(Exists(Record.objects.filter(folder=OuterRef("pk"), kind=GRAPH_CHECKPOINT))) | Q(Exists(opened))


def is_thread_at_rest() -> Q:
    own = Q(case=OuterRef("pk"))
    # The model was told of a refusal or a decline and has gone on, so nobody will come back to that outcome.
    refused = Refusal.objects.filter(revision=OuterRef("proposal__current"), lifted_at=None)
    given_up = Revision.objects.filter(pk=OuterRef("proposal__current")).exclude(declined_at=None, withdrawn_at=None)
    return Q(
        is_thread(),
        ~Exists(Outcome.objects.filter(own, ~Exists(refused), ~Exists(given_up), status=OutcomeStatus.OPEN)),
        ~Exists(Attempt.objects.filter(own, status__in=UNSETTLED)),
        ~Exists(Conflict.objects.filter(own, decided_at=None)),
        ~Exists(Wait.objects.filter(own, ended_at=None)),
        ~Exists(Question.objects.filter(own, for_people=True, answered_at=None)),
        ~Exists(Handoff.objects.filter(own, status=HandoffStatus.OFFERED)),
        ~Exists(Event.objects.filter(stream=OuterRef("pk"), type=WAITING, at__gt=OuterRef("active_at"))),
        next_review_at=None,
    )


def idle_threads(now: datetime) -> QuerySet[Case]:
    idle = Case.objects.filter(is_idle(now), is_thread_at_rest(), status=CaseStatus.OPEN)
    return idle.exclude(lease_expires_at__gt=now)


def was_closed_as_idle(case: Case) -> bool:
    """Whether the idle job closed it. This is read from the journal, which survives expiry and export."""
    if case.status != CaseStatus.CLOSED:
        return False
    closings = Event.objects.filter(stream=case.pk, type="case.closed").order_by("-number")
    return any(event.data.get("idle") for event in closings[:1])

"""A LangGraph thread never says that it is over. So one that waits for nobody is closed once idle, not escalated."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from cases.models import Attempt, Case, Conflict, Handoff, Outcome, Refusal
from cases.rules.vocabulary import UNSETTLED, CaseStatus, HandoffStatus, OutcomeStatus
from core.models import Event
from retention.models import Record
from retention.rules.vocabulary import GRAPH_CHECKPOINT


def is_idle(now: datetime) -> Q:
    return Q(active_at__lte=now - timedelta(days=settings.IDLE_DAYS))


def is_thread_at_rest() -> Q:
    own = Q(case=OuterRef("pk"))
    # The model was told of a refusal and has gone on, so nobody will come back to that outcome.
    refused = Refusal.objects.filter(revision=OuterRef("proposal__current"), lifted_at=None)
    return Q(
        Exists(Record.objects.filter(folder=OuterRef("pk"), kind=GRAPH_CHECKPOINT)),
        ~Exists(Outcome.objects.filter(own, ~Exists(refused), status=OutcomeStatus.OPEN)),
        ~Exists(Attempt.objects.filter(own, status__in=UNSETTLED)),
        ~Exists(Conflict.objects.filter(own, decided_at=None)),
        ~Exists(Handoff.objects.filter(own, status=HandoffStatus.OFFERED)),
        next_review_at=None,
    )


def idle_threads(now: datetime) -> QuerySet[Case]:
    idle = Case.objects.filter(is_idle(now), is_thread_at_rest(), status=CaseStatus.OPEN)
    return idle.exclude(lease_expires_at__gt=now)


def was_closed_as_idle(case: Case) -> bool:
    """The journal says, since it is the one witness that neither expiry nor a move to another installation changes."""
    if case.status != CaseStatus.CLOSED:
        return False
    closings = Event.objects.filter(stream=case.pk, type="case.closed").order_by("-number")
    return any(event.data.get("idle") for event in closings[:1])

"""What the intake role may know of a request.

Nothing here depends on what is kept about the person: only on what the caller sent, and on what staff have done.
"""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.errors import NotFound
from core.models import Actor, Event
from core.rules.roles import Role
from core.rules.types import Reply
from retention.models import PrivacyRequest
from retention.rules import deadlines
from retention.rules.vocabulary import Regime, RequestKind


class IntakeStatus(StrEnum):
    OPEN = "open"
    FINISHED = "finished"


class IntakeView(Reply):
    id: UUID
    kind: RequestKind
    status: IntakeStatus
    received_at: datetime
    due_at: datetime
    """The first deadline. By then the person has an answer, or has been told of an extension."""


def is_intake_only(by: Actor) -> bool:
    """Whether `by` opens requests without being able to handle them."""
    return by.has(Role.INTAKE) and not (by.has(Role.PRIVACY) and not by.workflows)


def opened_by(by: Actor) -> QuerySet[PrivacyRequest]:
    """Each with `handled`: whether staff have carried it out or rejected it.

    Its own status would tell too much: only a known person's request waits for a hold, or is opened again.
    """
    by.require(Role.INTAKE)
    executed = Event.objects.filter(stream=OuterRef("pk"), type="request.executed")
    handled = Exists(executed) | Q(executed_at__isnull=False) | Q(finished_at__isnull=False)
    return PrivacyRequest.objects.filter(opened_by=by).annotate(handled=handled)


def read(request_id: UUID, by: Actor) -> IntakeView:
    if found := view(list(opened_by(by).filter(pk=request_id))):
        return found[0]
    raise NotFound("You have opened no such privacy request.")


def view(rows: list[PrivacyRequest]) -> list[IntakeView]:
    """`rows` come from `opened_by`."""
    return [_view(row) for row in rows]


def _view(request: PrivacyRequest) -> IntakeView:
    received_at = request.received_at.astimezone(deadlines.zone_named(request.time_zone))
    return IntakeView.from_row(
        request,
        status=IntakeStatus.FINISHED if vars(request)["handled"] else IntakeStatus.OPEN,
        received_at=received_at,
        due_at=deadlines.due_at(Regime(request.regime), request.kind, received_at=received_at),
    )

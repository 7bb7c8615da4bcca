from django.db import models
from django.db.models import Q

from cases.models.base import Row
from cases.models.cases import Case
from cases.rules.vocabulary import Concern, HandoffStatus
from core.fields import NameField, choices
from core.models import Actor
from retention.models import Record


class Handoff(Row):
    """An offer of a case. It stays its owner's until the offer is accepted."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="handoffs")
    # Shared by the cases that were offered together.
    shift = models.UUIDField(db_index=True)
    offered_by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    to = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    note = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    offered_at = models.DateTimeField(db_index=True)
    due_at = models.DateTimeField()
    # The brief tells what has changed since this: when the case last changed hands, or was opened.
    since = models.DateTimeField()
    status = NameField(choices=choices(HandoffStatus), default=HandoffStatus.OFFERED)
    answered_at = models.DateTimeField(null=True)
    answer = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case"], condition=Q(status="offered"), name="one_offer")]


class Escalation(Row):
    """Nobody may be looking after this case, so every entitled reviewer is told, and any can take it on."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="escalations")
    concern = NameField(choices=choices(Concern))
    at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case", "concern"], condition=Q(ended_at=None), name="one_escalation")
        ]
        indexes = [models.Index(fields=["at"], condition=Q(ended_at=None), name="escalation_standing")]


class Absence(Row):
    """A time when a reviewer is away. What would go to them as a case's owner goes to their cover."""

    person = models.ForeignKey(Actor, models.PROTECT, related_name="absences")
    # With none, or one who is away too or may not review the case, it goes to every reviewer.
    cover = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Absence of {self.person.name}"

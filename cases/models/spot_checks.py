from django.db import models
from django.db.models import Q

from cases.models.attempts import Attempt
from cases.models.base import Row
from cases.models.cases import Case
from cases.rules.spot_checks import CheckResult
from core.fields import NameField, choices
from core.models import Actor
from retention.models import Record


class SpotCheck(Row):
    """An automatic effect that was drawn for a reviewer to look at afterwards. Nothing waits for it."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="spot_checks")
    attempt = models.OneToOneField(Attempt, models.PROTECT, related_name="spot_check")
    drawn_at = models.DateTimeField(db_index=True)
    # What let it through, in the policy's words at the time, so that editing a tier starts a new count.
    rule = models.TextField()
    tier = models.TextField(blank=True)
    # The tier's. Agents are not shown conditions, so case files leave it out.
    condition = models.TextField(blank=True)
    # Empty while it waits. It outlives the note.
    result = NameField(choices=choices(CheckResult), blank=True)
    reviewer = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    checked_at = models.DateTimeField(null=True)
    note = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["drawn_at"], condition=Q(result=""), name="spot_check_waiting")]

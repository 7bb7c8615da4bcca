import pgtrigger
from django.contrib.postgres.indexes import BrinIndex
from django.db import models
from django.db.models import Q

from cases.models.base import Row
from cases.models.cases import Case
from cases.rules.vocabulary import FindingStatus
from core.fields import NameField, PseudonymField, choices
from core.models import Actor
from retention.models import Record


class Checkpoint(Row):
    """An immutable statement of where a case stands. Its record holds the fields as they were sent."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="checkpoints", db_index=False)
    number = models.PositiveIntegerField()
    state = NameField()
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False)
    at = models.DateTimeField()
    # What the work since the last checkpoint cost. Numbers, so they outlast the content.
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cost = models.DecimalField(max_digits=27, decimal_places=12, null=True)
    cost_currency = NameField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "number"], name="one_checkpoint_per_number")]
        indexes = [BrinIndex(fields=["at"], name="checkpoint_time", autosummarize=True)]
        triggers = [pgtrigger.Protect(name="immutable", operation=pgtrigger.Update)]


class Finding(Row):
    """One reading of one question. It stands until it is revised or overruled, whatever later checkpoints omit."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="findings")
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    status = NameField(choices=choices(FindingStatus), default=FindingStatus.ACCEPTED)
    conflict = models.ForeignKey("Conflict", models.PROTECT, null=True, related_name="readings")
    at = models.DateTimeField()


class Conflict(Row):
    """Readings that disagree. All are kept, and a person decides."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="conflicts")
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    raised_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True)
    decided_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    decision = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["raised_at"], condition=Q(decided_at=None), name="conflict_open")]


class Source(Row):
    """Which version of a source is current, as keyed hashes. Workers never write this."""

    uri = PseudonymField(unique=True)
    version = PseudonymField()
    # Rises with each change. The first version that is declared is 1.
    generation = models.PositiveIntegerField(default=1)
    changed_at = models.DateTimeField()
    confirmed_at = models.DateTimeField()

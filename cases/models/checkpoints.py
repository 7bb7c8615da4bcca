import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import BrinIndex
from django.db import models
from django.db.models import Q

from cases.models.base import Row
from cases.models.cases import Case
from cases.rules.statements import StatementKind
from cases.rules.vocabulary import FindingStatus
from core.fields import NameField, PseudonymField, choices, names
from core.models import Actor
from retention.models import Record
from retention.rules.vocabulary import Status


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

    @property
    def by_person(self) -> bool:
        return self.by is not None and not self.by.is_agent


class Statement(Row):
    """Points to a summary, question, answer or decision that still stands. Its words stay in a governed record."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="statements")
    checkpoint = models.ForeignKey(Checkpoint, models.PROTECT, related_name="+", db_index=False)
    # The checkpoint's record or, if that is large, an excerpt of it.
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    kind = NameField(choices=choices(StatementKind))
    # Its place in the record's list of that kind.
    position = models.PositiveIntegerField()
    # The one that an answer closes.
    question = models.OneToOneField("self", models.CASCADE, null=True, related_name="answer")


class PinnedRecord(Row):
    """A record that every later worker is served, in its latest version."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="pins")
    # Its first version.
    record = models.OneToOneField(Record, models.PROTECT, related_name="+")
    by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()


class Finding(Row):
    """One reading of one question. It stands until it is revised or overruled, whatever later checkpoints omit."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="findings")
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    status = NameField(choices=choices(FindingStatus), default=FindingStatus.ACCEPTED)
    conflict = models.ForeignKey("Conflict", models.PROTECT, null=True, related_name="readings")
    # The case's `citing` when it was last stated, which gives the versions of its sources.
    citing = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField()
    revised_at = models.DateTimeField(null=True)

    @property
    def current_status(self) -> FindingStatus:
        """`status` is what was last written. A correction elsewhere can make it stale."""
        is_stale = self.status == FindingStatus.ACCEPTED and self.record.status == Status.STALE
        return FindingStatus.STALE if is_stale else FindingStatus(self.status)


class Conflict(Row):
    """Readings that disagree. All are kept, and a person decides."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="conflicts")
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    # The keys of the outcomes that it bears on. With none, it bears on all.
    outcomes = names(db_default=[])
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
    # The versions that it had before, the latest first.
    earlier_versions = ArrayField(PseudonymField(), default=list, db_default=[])
    # Holds the text of the version, for a time. The URI is kept only by the cases that cite it.
    record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    # Who last confirmed it: an actor, or the connector of a destination.
    declared_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    read_from = NameField(blank=True, default="", db_default="")
    # When a connector last failed to read it. If none has ever succeeded, the generation is 0.
    unanswered_at = models.DateTimeField(null=True)

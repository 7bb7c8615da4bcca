from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import BrinIndex
from django.db import models
from django.db.models import Q

from core.fields import NameField, PseudonymField, choices, names
from core.models import Actor
from retention.models.folders import Folder
from retention.models.privacy import PrivacyRequest
from retention.models.records import Record
from retention.rules.vocabulary import Cause, Obstacle


class PendingDisposal(models.Model):
    """A record that is no longer served, and waits to be destroyed."""

    record = models.OneToOneField(Record, models.CASCADE, primary_key=True, related_name="pending_disposal")
    cause = NameField(choices=choices(Cause))
    request = models.ForeignKey(
        PrivacyRequest, models.PROTECT, null=True, related_name="pending_disposals", db_index=False
    )
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    obstacle = NameField(choices=choices(Obstacle), blank=True)

    class Meta:
        db_table = "retention_sentence"
        indexes = [
            models.Index(fields=["obstacle", "cause"], name="sentence_due"),
            models.Index(
                fields=["request", "obstacle"], condition=Q(request__isnull=False), name="sentence_of_request"
            ),
        ]


class Destruction(models.Model):
    """The disposal log: one entry for each record, ever."""

    record = models.OneToOneField(Record, models.PROTECT, related_name="destruction")
    cause = NameField(choices=choices(Cause))
    retention_class = NameField()
    request = models.ForeignKey(PrivacyRequest, models.PROTECT, null=True, related_name="destructions")
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField()

    class Meta:
        indexes = [BrinIndex(fields=["at"], name="destruction_time", autosummarize=True)]


class PendingPropagation(models.Model):
    """A change to a record that has yet to be applied to its dates or its descendants."""

    STALE_CHILDREN, NEW_DATES = "stale_children", "new_dates"

    record = models.ForeignKey(Record, models.CASCADE, related_name="+", db_index=False)
    kind = NameField()

    class Meta:
        db_table = "retention_ripple"
        constraints = [models.UniqueConstraint(fields=["kind", "record"], name="one_ripple")]


class PendingHashCleanup(models.Model):
    """Tells a folder's owner that content is gone from it, so that the keyed hashes of that content go too."""

    folder = models.OneToOneField(Folder, models.CASCADE, primary_key=True, related_name="+")
    due_at = models.DateTimeField(db_index=True)
    # Those by which the erased content could be looked up.
    keys = ArrayField(PseudonymField(), default=list)
    # Why the owner still keeps some, as of its last cleanup.
    kept_for = names()

    class Meta:
        db_table = "retention_sweep"

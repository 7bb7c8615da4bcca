from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from core.fields import NameField, PseudonymField, choices
from core.models import Actor
from retention.models.classes import RetentionClass
from retention.models.folders import Folder
from retention.models.records import Record
from retention.rules.vocabulary import Regime, RequestKind, RequestStatus


class Hold(models.Model):
    """While it is in force, nothing that it covers is destroyed, by any path. It shares its UUID with its folder."""

    id = models.UUIDField(primary_key=True)
    folder = models.OneToOneField(Folder, models.PROTECT, related_name="+")
    # Holds the reason, and the subject if there is one.
    record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    case = models.ForeignKey(Folder, models.PROTECT, null=True, related_name="holds")
    # By key, so that it also covers a subject who is erased and then comes back.
    subject_keys = ArrayField(PseudonymField(), default=list)
    retention_class = models.ForeignKey(
        RetentionClass, models.PROTECT, to_field="code", null=True, related_name="holds"
    )
    placed_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    placed_at = models.DateTimeField()
    released_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    released_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["placed_at"], condition=Q(released_at=None), name="hold_in_force")]

    def __str__(self) -> str:
        return f"Hold {str(self.pk)[:8]}"


class PrivacyRequest(models.Model):
    """A data subject's request. It shares its UUID with its folder."""

    id = models.UUIDField(primary_key=True)
    folder = models.OneToOneField(Folder, models.PROTECT, related_name="+")
    # Holds the subject and the note.
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    # Every row that this person has had.
    subjects = ArrayField(models.BigIntegerField())
    kind = NameField(choices=choices(RequestKind))
    regime = NameField(choices=choices(Regime))
    status = NameField(choices=choices(RequestStatus), default=RequestStatus.OPEN)
    opened_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    opened_at = models.DateTimeField()
    received_at = models.DateTimeField()
    due_at = models.DateTimeField()
    extended_at = models.DateTimeField(null=True)
    verified_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    verified_at = models.DateTimeField(null=True)
    executed_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    executed_at = models.DateTimeField(null=True)
    # How many records were about the subject then.
    records = models.PositiveIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)
    # For a restriction.
    lifted_at = models.DateTimeField(null=True)
    # For an access request, the records that staff kept out of its package.
    left_out = ArrayField(models.UUIDField(), default=list)

    class Meta:
        indexes = [models.Index(fields=["status", "due_at"], name="request_by_status")]

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} request {str(self.pk)[:8]}"


class RetentionEvent(models.Model):
    """What started the period of a class's records, in one folder or about one subject."""

    retention_class = models.ForeignKey(RetentionClass, models.PROTECT, to_field="code", related_name="events")
    folder = models.ForeignKey(Folder, models.PROTECT, null=True, related_name="+")
    subject = models.BigIntegerField(null=True, db_index=True)
    at = models.DateTimeField()
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)

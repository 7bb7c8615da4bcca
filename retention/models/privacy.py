from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from core.fields import NameField, PseudonymField, choices, names
from core.models import Actor
from retention.models.classes import RetentionClass
from retention.models.folders import Folder
from retention.models.records import Record
from retention.rules.vocabulary import PACKAGE_KINDS, Regime, RequestKind, RequestStatus


class Hold(models.Model):
    """While it is in force, nothing that it covers is destroyed, by any path. It shares its UUID with its folder."""

    id = models.UUIDField(primary_key=True)
    folder = models.OneToOneField(Folder, models.PROTECT, related_name="+")
    # Holds the reason, and the identifiers of its subject if it has one.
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
    # Holds the person's identifiers, the reference and the note. Changing the identifiers writes a new one.
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    # Every row that this person has had, under any of their identifiers.
    subjects = ArrayField(models.BigIntegerField())
    kind = NameField(choices=choices(RequestKind))
    regime = NameField(choices=choices(Regime))
    status = NameField(choices=choices(RequestStatus), default=RequestStatus.OPEN)
    opened_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    opened_at = models.DateTimeField()
    received_at = models.DateTimeField()
    # Whose calendar the clock runs on: a zone's name, or an offset.
    time_zone = NameField(default="UTC")
    due_at = models.DateTimeField()
    extended_at = models.DateTimeField(null=True)
    # Where the law wants its receipt confirmed: by when, and when that was done.
    acknowledge_by = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True)
    # What an objection is to. With none, it is to every use.
    purposes = names(db_default=[])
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
    # The records that staff have been shown, or null before any check. A released package holds no others.
    checked = ArrayField(models.UUIDField(), null=True)
    # Those in a released package whose content staff could not read, so that it gives none.
    withheld = ArrayField(models.UUIDField(), default=list)
    # What staff decided about subjects with a similar or a suggested identifier.
    same_person = ArrayField(models.BigIntegerField(), default=list)
    other_people = ArrayField(models.BigIntegerField(), default=list)
    # The suggestions that they said are someone else's.
    dismissed = ArrayField(models.UUIDField(), default=list, db_default=[])
    # And, for an erasure, about records that are also about someone else.
    keep = ArrayField(models.UUIDField(), default=list)
    erase = ArrayField(models.UUIDField(), default=list)
    # What they had yet to decide when it was executed. It is not done while either lists anything.
    undecided_subjects = ArrayField(models.BigIntegerField(), default=list)
    undecided_records = ArrayField(models.UUIDField(), default=list)
    # Untagged records that mention the person and that it left alone, and how many records had not been scanned for
    # mentions. Both are null if it never looked.
    mentions_left = ArrayField(models.UUIDField(), null=True)
    unscanned = models.PositiveIntegerField(null=True)

    class Meta:
        indexes = [models.Index(fields=["status", "due_at"], name="request_by_status")]

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} request {str(self.pk)[:8]}"

    @property
    def acts_as(self) -> RequestKind:
        """The kind whose steps it takes. Portability releases a package, and an objection to every use restricts."""
        if self.kind == RequestKind.OBJECTION and not self.purposes:
            return RequestKind.RESTRICTION
        return RequestKind.ACCESS if self.kind in PACKAGE_KINDS else RequestKind(self.kind)

    @property
    def receipt_owed(self) -> bool:
        return bool(self.acknowledge_by) and not (self.acknowledged_at or self.finished_at)

    @property
    def undecided(self) -> int:
        return len(self.undecided_subjects) + len(self.undecided_records)


class RetentionEvent(models.Model):
    """What started the period of a class's records, in one folder or about one subject."""

    retention_class = models.ForeignKey(RetentionClass, models.PROTECT, to_field="code", related_name="events")
    folder = models.ForeignKey(Folder, models.PROTECT, null=True, related_name="+")
    subject = models.BigIntegerField(null=True, db_index=True)
    at = models.DateTimeField()
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)

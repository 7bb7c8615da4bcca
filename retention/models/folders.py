import uuid

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from core.fields import NameField, PseudonymField, names


class Scope(models.Model):
    """Who may read a group of folders. Each workflow has one, under its own name."""

    name = NameField(primary_key=True)
    providers = ArrayField(NameField(), null=True, help_text="The model providers it is shared with. Null is all.")


class Subject(models.Model):
    """A person whom records are about, known only by a keyed hash.

    An erased subject's row stays, as the marker of that. If they come back, they get a new row.
    """

    key = PseudonymField(db_index=True)
    # Shared by all whose identifiers may be one person's. Empty until an older row's identifier is seen again.
    family = PseudonymField(db_default="")
    # An older row's key is of a folded spelling. This is the key that it would be given now, if that is known.
    alias = PseudonymField(db_default="")
    # An older row that stood for identifiers in several letter cases. Each of those now has a row of its own too.
    merged = models.BooleanField(db_default=False)
    restricted_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)
    # The purposes that they have objected to.
    objected_purposes = names(db_default=[])

    class Meta:
        indexes = [
            models.Index(fields=["family"], name="subject_family"),
            models.Index(fields=["alias"], name="subject_alias"),
            models.Index(fields=["id"], condition=models.Q(restricted_at__isnull=False), name="subject_restricted"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=models.Q(erased_at=None), name="one_living_subject"),
            models.CheckConstraint(
                condition=models.Q(erased_at=None) | models.Q(restricted_at__isnull=False), name="erased_is_restricted"
            ),
        ]


class Folder(models.Model):
    """The records of one case, or of anything else that owns content. It shares its UUID with its journal stream."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    kind = NameField(default="case")
    # With none, only privacy staff read it.
    scope = models.ForeignKey(Scope, models.PROTECT, null=True, related_name="+", db_index=False)
    # The model providers that it was limited to at the installation it came from, beside its scope's. Null is all.
    providers = ArrayField(NameField(), null=True)
    purposes = names()
    subjects = ArrayField(models.BigIntegerField(), default=list)
    # Subjects of some of its records only: those that a record names, or inherits from another folder.
    other_subjects = ArrayField(models.BigIntegerField(), default=list)
    closed_at = models.DateTimeField(null=True)
    # While it holds working records, when the lease that they belong to ends.
    working_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            GinIndex(fields=["subjects"], name="folder_subjects"),
            models.Index(fields=["kind"], condition=~models.Q(kind="case"), name="folder_other_kinds"),
        ]

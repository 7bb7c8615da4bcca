import hmac
import uuid
from functools import cached_property
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q

from core.fields import NameField, PseudonymField, choices, names
from core.models import Actor
from core.rules import jsontext
from retention.models.classes import RetentionClass
from retention.models.folders import Folder
from retention.rules.vocabulary import Lifetime, Sensitivity, Status


class RecordManager(models.Manager["Record"]):
    def get_queryset(self) -> models.QuerySet["Record"]:
        return super().get_queryset().defer("search")


class Record(models.Model):
    """One piece of content. Destroying it empties `body`, `key` and `search`, and leaves the row as a tombstone."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    folder = models.ForeignKey(Folder, models.PROTECT, related_name="records", db_index=False)
    kind = NameField()
    lifetime = NameField(choices=choices(Lifetime))
    author = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False)
    created_at = models.DateTimeField()

    # JSON as bytes: jsonb would refuse a NUL, reorder keys and respell numbers.
    body = models.BinaryField(null=True)
    key = models.BinaryField(null=True)
    search = SearchVectorField(null=True)
    size = models.PositiveIntegerField()

    # Its folder's, those it names and all that it inherits: so restricting a subject needs no walk of the lineage.
    subjects = ArrayField(models.BigIntegerField(), default=list)
    # Those of `subjects` that its writer named for it. Null if it names none.
    named = ArrayField(models.BigIntegerField(), null=True)
    purposes = names()
    # The classes of all that it was derived from: so narrowing a class's purposes needs no walk of the lineage.
    source_classes = ArrayField(NameField(), default=list, db_default=[])
    sensitivity = NameField(choices=choices(Sensitivity), default=Sensitivity.INTERNAL)
    # No agent is served it. Its later versions, and the reasons for changing it, inherit this.
    people_only = models.BooleanField(default=False, db_default=False)

    status = NameField(choices=choices(Status), default=Status.CURRENT)
    # The first version's identifier. Null in the first version itself.
    series = models.UUIDField(null=True)
    version = models.PositiveIntegerField(default=1)
    replaced_at = models.DateTimeField(null=True)
    # When it last went stale, or was corrected, superseded, restricted or erased. Expiry is not a change.
    changed_at = models.DateTimeField(null=True)

    retention_class = models.ForeignKey(
        RetentionClass, models.PROTECT, to_field="code", related_name="+", db_index=False, db_constraint=False
    )
    follows_parents = models.BooleanField(default=False)
    # Who promoted it.
    owner = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False)
    # In place of `created_at`, for its period: when its first version was made, or when it was promoted.
    counted_from = models.DateTimeField(null=True)
    extended_until = models.DateTimeField(null=True)
    # An end that its folder's owner set, which no class can put off.
    ends_by = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    restricted_at = models.DateTimeField(null=True)
    destroyed_at = models.DateTimeField(null=True)

    objects = RecordManager()

    class Meta:
        indexes = [
            models.Index(fields=["folder", "kind", "created_at"], name="record_in_folder"),
            models.Index(fields=["folder", "changed_at"], condition=Q(changed_at__isnull=False), name="record_changed"),
            models.Index(fields=["series"], condition=Q(series__isnull=False), name="record_series"),
            models.Index(
                fields=["expires_at"], condition=Q(expires_at__isnull=False, destroyed_at=None), name="record_expiring"
            ),
            models.Index(
                fields=["retention_class", "due_at"],
                condition=Q(due_at__isnull=False, destroyed_at=None),
                name="record_due",
            ),
            GinIndex(fields=["subjects"], condition=Q(destroyed_at=None), name="record_subjects"),
            GinIndex(fields=["search"], name="record_search"),
            models.Index(fields=["created_at"], name="record_created"),
            models.Index(
                fields=["id"], condition=Q(restricted_at__isnull=False, destroyed_at=None), name="record_restricted"
            ),
        ]

    @cached_property
    def content(self) -> Any:
        """For Casekeep's own rules. What is shown to anyone goes through a `Reader`."""
        return None if self.body is None else jsontext.loads(bytes(self.body))

    def commitment(self) -> bytes | None:
        """Binds the journal to this content. Once the key is destroyed, it says nothing about what that was."""
        return hmac.digest(self.key, self.body, "sha256") if self.key and self.body else None


class Edge(models.Model):
    """`child` was made from `parent`. For a record's parents or children, ask `retention.queries.lineage`."""

    parent = models.ForeignKey(Record, models.CASCADE, related_name="child_edges")
    child = models.ForeignKey(Record, models.CASCADE, related_name="parent_edges", db_index=False)
    # The child's folder, if the parent is in another.
    into = models.UUIDField(null=True)
    # All the parent's own parents are the child's too, with no rows to say so. A rolling summary covers the last one.
    covers = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["child", "parent"], name="one_edge")]
        indexes = [models.Index(fields=["into"], condition=Q(into__isnull=False), name="edge_into")]


class Lookup(models.Model):
    """A keyed hash by which a record can be found. It is deleted with the record's content."""

    key = PseudonymField()
    record = models.ForeignKey(Record, models.CASCADE, related_name="lookups")
    folder = models.ForeignKey(Folder, models.CASCADE, related_name="lookups", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["key", "folder"], name="lookup_key")]


class Pin(models.Model):
    """Keeps a record from being destroyed while `holder`, an unsettled effect, still needs it."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="pins")
    holder = models.UUIDField(db_index=True)

"""How many records are kept, so that a report need not count them. A trigger on records keeps these true."""

from django.db import models

from core.fields import NameField, names
from retention.models.folders import Scope


class Tally(models.Model):
    """Records that are alike in all these. A null `day`, or an empty `kind`, stands for any."""

    retention_class = NameField()
    purposes = names()
    # When they were written, in UTC.
    day = models.DateField(null=True)
    kind = NameField(blank=True)
    sensitivity = NameField(blank=True)
    author = models.UUIDField(null=True)
    folder_kind = NameField(blank=True)
    scope = models.ForeignKey(
        Scope, models.DO_NOTHING, null=True, related_name="+", db_column="scope", db_index=False, db_constraint=False
    )

    records = models.BigIntegerField()
    bytes = models.BigIntegerField()

    class Meta:
        abstract = True


class TallyChange(Tally):
    """What a write added or took away. Writers only ever append these, so none waits for another."""


class TallyTotal(Tally):
    """Changes, added up twice: by class, purposes and day, and by all but the day."""

    # A digest of what its records have in common.
    id = models.UUIDField(primary_key=True)

from django.db import models
from django.db.models import Q

from cases.models import Case
from retention.models import Record


class Entry(models.Model):
    """The index row of a checkpoint, or of one task's writes.

    It is made from its record and holds no content, so it outlives the record, and is how a late write is recognised.
    """

    record = models.OneToOneField(Record, models.PROTECT, primary_key=True, related_name="+", db_constraint=False)
    case = models.ForeignKey(Case, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    checkpoint = models.UUIDField()
    parent = models.UUIDField(null=True)
    is_checkpoint = models.BooleanField()
    # In a subgraph's namespace, which its record's lookup names.
    nested = models.BooleanField()
    # It is no longer listed. Its record stays for as long as a later checkpoint is rebuilt from it.
    pruned = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["case", "checkpoint"], name="entry_in_thread"),
            models.Index(fields=["checkpoint"], condition=Q(is_checkpoint=True), name="entry_anywhere"),
        ]

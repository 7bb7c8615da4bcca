from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from core.fields import NameField, PseudonymField, choices
from retention.models.records import Record
from retention.rules.mentions import MentionKind


class PendingScan(models.Model):
    """A record that discovery has yet to read. Marking the record itself would copy its row, content and all.

    A trigger adds the rows, so discovery misses no writer and no late commit, and costs a write no statement.
    """

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="+", db_constraint=False)


class Mention(models.Model):
    """An identifier that discovery found in a record, known only by keyed hashes. It is deleted with the content."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="mentions")
    kind = NameField(choices=choices(MentionKind))
    key = PseudonymField()
    # The families that a subject with this identifier can have, under every secret key.
    families = ArrayField(PseudonymField())
    # The fingerprint of the secret key that was in use. After a rotation, the record is scanned again.
    site_key = NameField()
    # False for digits that could as well be an order's number. Only a request about those digits is shown them.
    certain = models.BooleanField()
    # Staff said that it is nobody's, like a support address. Later mentions of it inherit that.
    ignored = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["key"], name="mention_key"),
            models.Index(fields=["key"], condition=models.Q(ignored=True), name="mention_ignored"),
            models.Index(fields=["site_key"], name="mention_site_key"),
            GinIndex(fields=["families"], name="mention_families"),
        ]

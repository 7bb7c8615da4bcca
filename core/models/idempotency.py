from django.db import models

from core.fields import NameField, PseudonymField


class IdempotencyKey(models.Model):
    """Which row a request made. The reply is built afresh from that row, so this is no copy of content."""

    key = PseudonymField(primary_key=True)
    request = PseudonymField()
    status = models.PositiveSmallIntegerField()
    model = NameField()
    row = NameField()
    folder = models.UUIDField(null=True, db_index=True)
    created_at = models.DateTimeField(db_index=True)

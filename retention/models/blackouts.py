import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models

from retention.models.privacy import PrivacyRequest
from retention.models.records import Record


class Blackout(models.Model):
    """Some words that staff hid in one request's package. The records themselves are unchanged."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    request = models.ForeignKey(PrivacyRequest, models.PROTECT, related_name="blackouts")
    # Holds the reason, and where the words are in each version. It does not repeat them.
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    # The first version of each record that it covers. If `record` is destroyed, the package withholds these.
    covers = ArrayField(models.UUIDField())

"""What people add to the inbox's items. An item is named by its kind and ID, since each kind has its own table."""

import uuid

from django.db import models

from core.fields import NameField
from core.models import Actor


class Claim(models.Model):
    """A reviewer is looking at an item, so it is served to nobody else. It never blocks a decision."""

    kind = NameField()
    item = models.UUIDField()
    # An item that comes back, as for a second approval, has another version and is free again.
    version = NameField()
    person = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "kind", "version"], name="one_claim_per_item")]


class Snooze(models.Model):
    """One person has put an item aside, until a time or until it changes. Others still see it."""

    person = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    kind = NameField()
    item = models.UUIDField()
    state = NameField()
    until = models.DateTimeField()
    # A skipped item stays in their list, and is only not served to them.
    skipped = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "item", "kind"], name="one_snooze_per_item")]


class SavedView(models.Model):
    """One person's named filters. Search words are content that no erasure could find here, so they are not kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    person = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    name = NameField()
    # A query string of names and numbers.
    query = NameField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "name"], name="one_view_per_name")]

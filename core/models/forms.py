from django.contrib.postgres.fields import ArrayField
from django.db import models

from core.fields import NameField, names


class UsedFormToken(models.Model):
    """A form that was carried out, and where that led. It holds neither the token nor anything that was typed."""

    # A hash of the token, and a keyed hash of the token with what was sent.
    id = models.UUIDField(primary_key=True)
    request = models.UUIDField()
    used_at = models.DateTimeField(db_index=True)
    # Empty until the form has its result.
    location = NameField(default="")
    # The messages that followed, which like the address are made of names and numbers.
    receipts = names()
    receipt_levels = ArrayField(models.PositiveSmallIntegerField(), default=list)
    # Set if the answer showed a secret.
    secret_prefix = NameField(default="")

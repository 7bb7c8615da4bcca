import uuid

from django.db import models
from django.db.models import Q

from core.fields import NameField


class Webhook(models.Model):
    """Somewhere that messages are posted to, signed as Standard Webhooks."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # Its URL and its signing secret. A chat tool's URL is itself a credential.
    sealed = models.BinaryField()
    host = NameField()
    # It answered 410, which asks for no more.
    gone = models.BooleanField(default=False)
    failures = models.PositiveIntegerField(default=0)
    # Nothing is posted to it before this: it is failing, or an executor is posting to it.
    busy_until = models.DateTimeField(null=True)
    # What was wrong with the last post: an HTTP status, or why there was none.
    trouble = NameField(blank=True)


class Message(models.Model):
    """A content-free message. Its identifier is the `webhook-id`, the same at every try."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="messages")
    body = models.JSONField()
    queued_at = models.DateTimeField()
    tried_at = models.DateTimeField(null=True)
    delivered_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["queued_at"], condition=Q(delivered_at=None), name="message_waiting")]

"""The privacy desk's own settings."""

from django.db import models

from core.fields import NameField, choices
from core.models import Webhook
from retention.rules.replies import ReplyKind


class ReplyTemplate(models.Model):
    """Staff's wording for one kind of reply. It is about nobody. A kind with no row has the default wording."""

    kind = NameField(primary_key=True, choices=choices(ReplyKind))
    text = models.TextField()


class CompletionWebhook(models.Model):
    """Where each finished request is announced. There is at most one."""

    webhook = models.OneToOneField(Webhook, models.CASCADE, primary_key=True, related_name="+")

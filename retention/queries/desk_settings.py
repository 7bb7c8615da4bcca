"""The templates of replies, the completion webhook, and how long backups are kept."""

from datetime import datetime, timedelta

from django.conf import settings

from core.models import Webhook
from retention.models import CompletionWebhook, PrivacyRequest, ReplyTemplate
from retention.rules import deadlines, replies
from retention.rules.replies import ReplyKind
from retention.rules.vocabulary import RequestKind, RequestStatus


def templates() -> dict[ReplyKind, str]:
    edited = dict(ReplyTemplate.objects.values_list("kind", "text"))
    return {kind: edited.get(kind, default) for kind, default in replies.DEFAULTS.items()}


def completion_webhook() -> Webhook | None:
    row = CompletionWebhook.objects.select_related("webhook").first()
    return row.webhook if row else None


def backups_gone_at(request: PrivacyRequest) -> datetime | None:
    """For a completed erasure. It counts from the end, since a backup made while it waited holds their records too."""
    erased = (request.kind, request.status) == (RequestKind.ERASURE, RequestStatus.DONE)
    if not (erased and request.finished_at) or settings.BACKUP_DAYS is None:
        return None
    gone_at = request.finished_at + timedelta(days=settings.BACKUP_DAYS)
    return gone_at.astimezone(deadlines.zone_named(request.time_zone))

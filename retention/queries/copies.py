"""What outside holders have yet to acknowledge."""

from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from core import outbox, secrets
from core.models import Message
from retention.models import Copy, Holder, Notice, PrivacyRequest
from retention.rules.stores import CHECK, PgvectorTable

SAMPLE = 200
# With the outbox's waits, this many tries take about five minutes.
FAILURES_BEFORE_WARNING = 7


def waiting() -> QuerySet[Notice]:
    return Notice.objects.filter(acknowledged_at=None)


def unsent() -> QuerySet[Notice]:
    return waiting().filter(message=None, copy__holder__webhook__isnull=False)


def delivered() -> QuerySet[Notice]:
    return waiting().filter(message__delivered_at__isnull=False)


def checks() -> QuerySet[Message]:
    """The checks of stores' settings that have yet to pass."""
    return Message.objects.filter(delivered_at=None, body__type=CHECK)


def stuck_holders() -> QuerySet[Holder]:
    """Those with work that will not get done until a person acts."""
    unreachable = Q(webhook=None) | Q(webhook__gone=True) | Q(webhook__failures__gte=FAILURES_BEFORE_WARNING)
    has_work = Exists(waiting().filter(copy__holder=OuterRef("pk"))) | Exists(
        Message.objects.filter(webhook=OuterRef("webhook"), delivered_at=None)
    )
    return Holder.objects.filter(unreachable, has_work)


def table_of(holder: Holder) -> PgvectorTable | None:
    """A store's settings, without the password."""
    if not (holder.store and holder.webhook):
        return None
    try:
        settings = secrets.decrypt(holder.webhook.sealed)["settings"]
    except secrets.Unreadable:
        return None
    return PgvectorTable(**{name: settings[name] for name in PgvectorTable.model_fields})


def untouched(webhook: UUID) -> list[UUID]:
    """The latest records that a holder should still have, since it was told nothing of them."""
    copies = Copy.objects.filter(holder__webhook=webhook, notices=None)
    return list(copies.order_by("-pk").values_list("record", flat=True)[:SAMPLE])


def restricted_now(webhook: UUID, records: list[UUID]) -> set[UUID]:
    """Those of the records whose restriction, by a holder's notices, has not been lifted."""
    notices = Notice.objects.filter(
        copy__holder__webhook=webhook, copy__record__in=records, change__in=["restricted", "unrestricted"]
    )
    latest = dict(notices.order_by("pk").values_list("copy__record", "change"))
    return {record for record, change in latest.items() if change == "restricted"}


def waiting_for(request: PrivacyRequest) -> QuerySet[Notice]:
    return waiting().filter(copy__record__subjects__overlap=request.subjects)


def holders_awaited(request: PrivacyRequest) -> list[str]:
    return list(waiting_for(request).order_by("copy__holder").values_list("copy__holder", flat=True).distinct())


def is_being_told(request: PrivacyRequest, now: datetime) -> bool:
    """Whether the job has yet to make its first try, or to note how that went."""
    untried = Q(message__in=outbox.due(now).filter(tried_at=None))
    return waiting_for(request).filter(untried | Q(pk__in=unsent()) | Q(pk__in=delivered())).exists()

"""The log of who read what."""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from core.db import prepared
from core.models import Actor
from retention.models import PrivacyRequest, Read, Record

KEPT_FOR = timedelta(days=365)
# Pages refresh themselves every few seconds, and workers poll.
REPEAT_WITHIN = timedelta(hours=1)

# A unique constraint would make one reader wait for another's transaction. This way a race only costs a spare row.
_NOTE = """
INSERT INTO retention_read (actor_id, token_id, at, records, fingerprint)
SELECT %(actor)s, %(token)s::uuid, %(now)s, %(records)s::uuid[], %(fingerprint)s
WHERE NOT EXISTS (SELECT FROM retention_read WHERE fingerprint = %(fingerprint)s::bigint AND at > %(since)s)
"""


def note(by: Actor, record_ids: Iterable[UUID], now: datetime) -> None:
    if not (records := sorted(record_ids)):
        return
    digest = hashlib.blake2b(b"".join(id.bytes for id in (by.token_id or by.pk, *records)), digest_size=8).digest()
    fingerprint, since = int.from_bytes(digest, signed=True), now - REPEAT_WITHIN
    read = {"actor": by.pk, "token": by.token_id, "now": now, "records": records}
    prepared.run(_NOTE, {**read, "fingerprint": fingerprint, "since": since})


def expired(now: datetime) -> QuerySet[Read]:
    return Read.objects.filter(at__lte=now - KEPT_FOR)


def records_of(
    *, case: UUID | None = None, record: UUID | None = None, request: PrivacyRequest | None = None
) -> QuerySet[Record] | None:
    """Those that meet every condition given, or None if none is. Tombstones count: their reads outlive them."""
    asked = {"folder": case, "pk": record, "subjects__overlap": request.subjects if request else None}
    conditions = {name: value for name, value in asked.items() if value is not None}
    return Record.objects.filter(**conditions) if conditions else None


def find(
    *,
    actor: str | None = None,
    token: UUID | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    of: QuerySet[Record] | None = None,
) -> QuerySet[Read]:
    """Newest first. It begins an hour before `since`, because a repeat of one of those reads was not logged again."""
    asked = {
        "actor__name__iexact": actor,
        "token": token,
        "at__gt": since - REPEAT_WITHIN if since else None,
        "at__lt": until,
        "records__overlap": None if of is None else of.values("pk"),
    }
    conditions = {name: value for name, value in asked.items() if value is not None}
    return Read.objects.filter(**conditions).select_related("actor", "token").order_by("-id")

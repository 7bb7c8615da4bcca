"""Keeping and discarding many records at once, for the parts of a graph's thread."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from core.db import prepared
from core.errors import Erased
from core.models import Actor
from retention.actions import destruction
from retention.actions.notices import notify
from retention.actions.store import Writer
from retention.models import Record, RetentionClass
from retention.queries.dates import dates_of
from retention.rules.expiry import Dates
from retention.rules.inheritance import shared_purposes
from retention.rules.vocabulary import Cause, Lifetime, Trigger

_INSERT = """
INSERT INTO retention_record (
    id, kind, body, key, size, folder_id, author_id, created_at, subjects, purposes, retention_class_id, due_at,
    expires_at, lifetime, sensitivity, status, version, follows_parents
)
SELECT id, kind, body, key, length(body), %s, %s, %s, %s::bigint[], %s::text[], %s, %s, %s,
       'workflow', 'internal', 'current', 1, false
FROM unnest(%s::uuid[], %s::text[], %b::bytea[], %b::bytea[]) new(id, kind, body, key)
"""


@dataclass(frozen=True, slots=True)
class Part:
    id: UUID
    kind: str
    body: bytes


def keep_parts(writer: Writer, parts: Sequence[Part], retention_class: RetentionClass) -> None:
    """One statement, and no search vectors. The caller has looked for credentials."""
    writer.require_unrestricted()
    folder, now, subjects = writer.folder, writer.now, sorted(set(writer.folder.subjects))
    if retention_class.trigger == Trigger.CASE_CLOSED and not folder.closed_at:
        # As at nearly every step, the period has not begun. Making a `Record` only to learn that is slow.
        dates = Dates(None, None)
    else:
        like = Record(folder=folder, id=None, lifetime=Lifetime.WORKFLOW, created_at=now, subjects=subjects)
        dates = dates_of(like, retention_class, ())
    if dates.expires_at and dates.expires_at <= now:
        raise Erased("This case's state has expired, so nothing new may be kept in it. Reopen it, or open a new case.")
    shared: list[Any] = [folder.pk, writer.by.pk if writer.by else None, now, subjects]
    shared += [shared_purposes([folder.purposes, retention_class.purposes]), retention_class.code]
    own = zip(*((part.id, part.kind, part.body, secrets.token_bytes(32)) for part in parts), strict=True)
    prepared.send(_INSERT, [*shared, dates.due_at, dates.expires_at, *map(list, own)])


def discard(records: QuerySet[Record], *, by: Actor | None, now: datetime, cause: Cause = Cause.DELETION) -> int:
    """Stop serving these, and destroy them once nothing keeps them. As with expiry, no case has to refresh."""
    kept = records.filter(destroyed_at=None)
    notify(kept.filter(restricted_at=None), "restricted", now=now)
    destruction.queue_disposal(kept, cause, by=by)
    return kept.filter(restricted_at=None).update(restricted_at=now)

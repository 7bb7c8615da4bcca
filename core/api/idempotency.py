"""The Idempotency-Key header. A key is remembered in the transaction that did the work, or not at all."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.db.models import Model, QuerySet

from core import clock, keys, prepared
from core.errors import Conflict, Erased, IdempotencyMismatch, Invalid
from core.models import Actor, IdempotencyKey
from core.rules import jsontext
from core.transactions import try_lock_name

KEPT_FOR = timedelta(hours=24)
MAX_LENGTH = 255


@dataclass(frozen=True)
class Claim:
    """One request's hold on its key. Each list has the keyed hashes under every secret, the current one first."""

    keys: list[str]
    requests: list[str]

    def earlier(self) -> tuple[Model, int] | None:
        """The row that this request made when it was first sent, and the status it got."""
        if not try_lock_name(*self.keys):
            detail = "A request with this Idempotency-Key is still running. Send it again in a moment."
            raise Conflict(detail, code="idempotency_in_progress", retry_after=1)
        known = _known.first(self.keys)
        if known is None:
            return None
        if known.request not in self.requests:
            raise IdempotencyMismatch("This Idempotency-Key came with another route or body. Use a new key.")
        row = apps.get_model(known.model)._default_manager.filter(pk=known.row).first()
        if row is None:
            raise Erased("This request was carried out, and what it made has since been removed.")
        return row, known.status

    def remember(self, row: Model, status: int) -> None:
        known = IdempotencyKey(
            key=self.keys[0],
            request=self.requests[0],
            status=status,
            model=row._meta.label,
            row=str(row.pk),
            # So that erasure can find the hashes of what it erases.
            folder=getattr(row, "folder_id", None) or getattr(row, "case_id", None),
            created_at=clock.now(),
        )
        prepared.insert(known)


@prepared.Query
def _known(variants: list[str]) -> QuerySet[IdempotencyKey]:
    return IdempotencyKey.objects.filter(key__any=variants)


def claim(header: str, *, by: Actor, path: str, body: Any) -> Claim:
    key = header.strip()
    key = key[1:-1] if len(key) > 1 and key[0] == key[-1] == '"' else key
    if not 0 < len(key) <= MAX_LENGTH:
        raise Invalid({"Idempotency-Key": f"Give 1 to {MAX_LENGTH} characters, such as a UUID."})
    return Claim(
        keys.pseudonyms("idempotency key", str(by.pk), str(by.scope), key),
        keys.pseudonyms("idempotent request", path, jsontext.canonical(body)),
    )


def old(now: datetime) -> QuerySet[IdempotencyKey]:
    return IdempotencyKey.objects.filter(created_at__lt=now - KEPT_FOR)


def forget_old() -> int:
    return IdempotencyKey.objects.filter(pk__in=old(clock.now()).values("pk")[:1000]).delete()[0]

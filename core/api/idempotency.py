"""The Idempotency-Key header. A key is remembered in the transaction that did the work, or not at all."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.db.models import Model, QuerySet

from core import keys
from core.db import clock, prepared
from core.db.transactions import ask_to_try_lock_name
from core.errors import Conflict, Erased, IdempotencyMismatch, Invalid
from core.models import Actor, IdempotencyKey
from core.rules import jsontext

KEPT_FOR = timedelta(hours=24)
MAX_LENGTH = 255

_REMEMBER = """
INSERT INTO core_idempotencykey (key, request, status, model, "row", folder, created_at)
VALUES (%s, %s, %s, %s, %s, %s, clock_timestamp() + %s)
"""


@dataclass(frozen=True)
class Claim:
    """One request's Idempotency-Key and body, as keyed hashes under every secret key, the current one first."""

    keys: list[str]
    requests: list[str]

    def earlier(self) -> tuple[Model, int] | None:
        """The row that this request made when it was first sent, and the status it got."""
        is_locked = ask_to_try_lock_name(*self.keys)
        # One at a time. Given an array, PostgreSQL may keep a plan that reads the whole table.
        answers = [_stored.ask(key) for key in self.keys]
        stored = next((row for answer in answers for row in answer()), None)
        if not is_locked():
            detail = "A request with this Idempotency-Key is still running. Send it again in a moment."
            raise Conflict(detail, code="idempotency_in_progress", retry_after=1)
        if stored is None:
            return None
        if stored.request not in self.requests:
            raise IdempotencyMismatch("This Idempotency-Key came with another route or body. Use a new key.")
        row = apps.get_model(stored.model)._default_manager.filter(pk=stored.row).first()
        if row is None:
            raise Erased("This request was carried out, and what it made has since been removed.")
        return row, stored.status

    def remember(self, row: Model, status: int) -> None:
        # So that erasure can find the hashes of what it erases.
        folder = getattr(row, "folder_id", None) or getattr(row, "case_id", None)
        values = [self.keys[0], self.requests[0], status, row._meta.label, str(row.pk), folder, clock.shift()]
        prepared.send(_REMEMBER, values)


@prepared.Query
def _stored(key: str) -> QuerySet[IdempotencyKey]:
    return IdempotencyKey.objects.filter(key=key)


def claim(header: str, *, by: Actor, path: str, body: Any) -> Claim:
    key = header.strip()
    key = key[1:-1] if len(key) > 1 and key[0] == key[-1] == '"' else key
    if not 0 < len(key) <= MAX_LENGTH:
        raise Invalid({"Idempotency-Key": f"Give 1 to {MAX_LENGTH} characters, such as a UUID."})
    return Claim(
        keys.pseudonyms("idempotency key", str(by.pk), str(by.scope), key),
        keys.pseudonyms("idempotent request", path, jsontext.canonical(body)),
    )


def expired(now: datetime) -> QuerySet[IdempotencyKey]:
    return IdempotencyKey.objects.filter(created_at__lt=now - KEPT_FOR)

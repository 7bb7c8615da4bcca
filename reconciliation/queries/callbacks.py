"""Receivers, parked callbacks, and the attempts that callbacks name."""

from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, QuerySet

from cases.models import Attempt, Destination
from cases.rules.vocabulary import Kind
from core import secrets
from core.db import prepared
from reconciliation.models import Callback, Receiver
from reconciliation.rules import matching
from retention.models import Record
from retention.queries.access import about_a_restricted_subject


def receiver_of(destination: Destination) -> Receiver | None:
    return Receiver.objects.filter(destination=destination).first()


def secrets_of(receiver: Receiver | None) -> dict[str, datetime]:
    """Each secret, with when it was added. Empty if they were encrypted with a site secret that is gone."""
    with suppress(secrets.Unreadable):
        sealed = secrets.decrypt(receiver.sealed) if receiver else {}
        return {secret: datetime.fromisoformat(added) for secret, added in sealed.items()}
    return {}


def parked(now: datetime) -> QuerySet[Callback]:
    """Callbacks that wait for a matching attempt, except those about a person who is restricted or being erased."""
    usable = Record.objects.filter(~about_a_restricted_subject(), pk=OuterRef("record"), restricted_at=None)
    return Callback.objects.filter(
        Exists(usable), record__isnull=False, record__destroyed_at=None, received_at__gt=now - matching.KEPT_FOR
    )


@prepared.Query
def any_kept() -> QuerySet[Callback, tuple[Any]]:
    """Whether any callback still has its content. With none, `matchable` need not be built and planned."""
    return Callback.objects.filter(record__isnull=False).values_list("pk")[:1]


def erased() -> QuerySet[Callback]:
    return Callback.objects.filter(record__destroyed_at__isnull=False)


def matchable(now: datetime) -> QuerySet[Callback]:
    destination = OuterRef("destination")
    keyed = _with_key(destination, OuterRef("key"), OuterRef("dispatched_by"))
    return parked(now).filter(Exists(keyed) | Exists(_with_receipt(destination, [OuterRef("correlation")])))


def too_old(now: datetime) -> QuerySet[Callback]:
    return Callback.objects.filter(received_at__lte=now - matching.KEPT_FOR)


def attempt_named_by(callback: Callback, correlations: list[str]) -> UUID | None:
    name, found = callback.destination_id, {}
    if callback.key:
        found = dict(_with_key(name, callback.key, callback.dispatched_by).values_list("dispatched_at", "pk"))
    if not found:
        found = dict(_with_receipt(name, correlations).values_list("dispatched_at", "pk"))
    return found[matching.choose(list(found), callback.occurred_at)] if found else None


def _writes_to(destination: Any) -> QuerySet[Attempt]:
    return Attempt.objects.filter(revision__destination=destination, imported=False, manual=False, kind=Kind.WRITE)


# The second condition in each of these repeats what the first implies, so that PostgreSQL has an index to follow.


def _with_key(destination: Any, key: Any, dispatched_by: Any) -> QuerySet[Attempt]:
    return _writes_to(destination).filter(
        revision=key, outcome=F("revision__proposal__outcome"), dispatched_at__lte=dispatched_by
    )


def _with_receipt(destination: Any, correlations: list[Any]) -> QuerySet[Attempt]:
    return _writes_to(destination).filter(
        receipts__record__lookups__key__in=correlations, case=F("receipts__record__lookups__folder")
    )

"""Claiming, skipping and snoozing items, and saving views. None of it changes a case, so none of it is journalled."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Exists, Q, QuerySet

from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.front import Front
from casekeep.dashboard.inbox.models import Claim, SavedView, Snooze
from casekeep.dashboard.inbox.queue import Entry, Queue, claims_on_row, live_claims
from core.db import clock, prepared
from core.db.transactions import action, lock_names
from core.errors import Invalid
from core.models import Actor
from core.rules.roles import Role
from retention.queries.access import Reader

CLAIM_LASTS = timedelta(minutes=10)
SKIP_LASTS = timedelta(minutes=30)
MAX_SNOOZE = timedelta(days=7)
MAX_VIEWS = 20
# Enough that reviewers who ask at the same moment each find a free one with a single query.
CANDIDATES = 20


def claim_next(*, filters: Filters, by: Actor) -> Entry | None:
    """Claim the first item that `by` can decide and nobody holds."""
    by.require(Role.REVIEWER)
    while True:
        now = clock.now()
        if not (candidates := _unclaimed(Reader(by, now), filters)):
            return None
        _drop_lapsed(now)
        if won := next((entry for entry in candidates if _claim(entry, by, now)), None):
            return won


def _unclaimed(reader: Reader, filters: Filters) -> list[Entry]:
    """The first few, in order."""
    if not filters.are_plain:
        return Queue(reader, filters, to_serve=True).entries(~Q(Exists(claims_on_row(reader.now))), limit=CANDIDATES)
    entries = [
        entry
        for section, pks in Front(reader, to_serve=True).first(CANDIDATES, filters.kind).items()
        for entry in Queue(reader, Filters(kind=section.kind), to_serve=True).with_keys(pks)
    ]
    return sorted(entries, key=lambda each: each.position)[:CANDIDATES]


def resume(*, filters: Filters, by: Actor, other_than: UUID | None) -> Entry | None:
    """Renew this person's latest claim, if its item still waits and matches the filters."""
    now = clock.now()
    claim = live_claims(now).filter(person=by).order_by("expires_at").last()
    if claim is None or claim.item == other_than or filters.kind not in (None, claim.kind):
        return None
    queue = Queue(Reader(by, now), filters.model_copy(update={"kind": claim.kind}), to_serve=True)
    held = [each for each in queue.with_ids([claim.item]) if each.version == claim.version]
    return held[0] if held and _claims_of(held[0], by).update(expires_at=now + CLAIM_LASTS) else None


def _claim(entry: Entry, by: Actor, now: datetime) -> bool:
    """The unique constraint decides between two reviewers who ask at once."""
    claiming = """
        INSERT INTO inbox_claim (kind, item, version, person_id, expires_at) VALUES (%s, %s, %s, %s, %s)
        ON CONFLICT DO NOTHING
    """
    return bool(prepared.run(claiming, [entry.kind, entry.id, entry.version, by.pk, now + CLAIM_LASTS]))


def _claims_of(entry: Entry, by: Actor) -> QuerySet[Claim]:
    return Claim.objects.filter(kind=entry.kind, item=entry.id, version=entry.version, person=by)


@action
def _drop_lapsed(now: datetime) -> None:
    # Not a join, for which the ORM matches the table with itself: on old statistics, that takes quadratic time.
    Claim.objects.filter(Q(expires_at__lte=now) | Q(person__in=Actor.objects.filter(is_active=False))).delete()
    Snooze.objects.filter(until__lte=now).delete()


def release(*, item_id: UUID, by: Actor) -> None:
    Claim.objects.filter(item=item_id, person=by).delete()


def skip(*, entry: Entry, by: Actor) -> None:
    """Free the item for others, and do not serve it to this person for a while."""
    _put_aside(entry, by, clock.now() + SKIP_LASTS, skipped=True)


def snooze(*, entry: Entry, until: datetime, by: Actor) -> datetime:
    """Take the item out of this person's inbox. Returns when it comes back, which is before it would be late."""
    now = clock.now()
    if not now < until <= now + MAX_SNOOZE:
        raise Invalid({"until": f"Give a time within the next {MAX_SNOOZE.days} days."})
    until = min([until, *(at for at in (entry.warn, entry.due) if at and at > now)])
    _put_aside(entry, by, until, skipped=False)
    return until


def end_snooze(*, item_id: UUID, by: Actor) -> None:
    Snooze.objects.filter(item=item_id, person=by).delete()


@action
def _put_aside(entry: Entry, by: Actor, until: datetime, *, skipped: bool) -> None:
    _claims_of(entry, by).delete()
    aside = {"state": entry.state, "until": until, "skipped": skipped}
    Snooze.objects.update_or_create(person=by, kind=entry.kind, item=entry.id, defaults=aside)


@action
def save_view(*, name: str, query: str, by: Actor) -> SavedView:
    """Save filters under a name, in place of any view of theirs that has it."""
    lock_names([f"saved views {by.pk}"])
    if SavedView.objects.filter(person=by).exclude(name=name).count() >= MAX_VIEWS:
        raise Invalid({"name": f"You have {MAX_VIEWS} views. Remove one, or give the name of one to replace it."})
    return SavedView.objects.update_or_create(person=by, name=name, defaults={"query": query})[0]


def remove_view(*, view_id: UUID, by: Actor) -> None:
    SavedView.objects.filter(pk=view_id, person=by).delete()

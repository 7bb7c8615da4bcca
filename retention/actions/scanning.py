"""The discovery job: reading each record once, and indexing the identifiers in it by keyed hash."""

import functools
from collections.abc import Iterable
from itertools import accumulate
from uuid import UUID

from core.db.transactions import action, try_lock_name
from retention.models import Mention, PendingScan, Record
from retention.queries import discovery
from retention.queries.requests import without_papers
from retention.queries.subjects import hashes_of
from retention.rules.mentions import Found, tag_spellings

BATCH, BATCH_BYTES = 500, 512 * 1024


@action
def scan_batch() -> int:
    # One executor at a time, so that a long backlog takes one worker and no more.
    if not try_lock_name(discovery.SCAN_LOCK):
        return 0
    queued = dict(PendingScan.objects.order_by("pk").values_list("pk", "record")[:BATCH])
    if not queued:
        return 0
    kept = Record.objects.filter(destroyed_at=None)
    sizes = dict(kept.filter(pk__any=list(queued.values())).values_list("pk", "size"))
    waiting = [id for id in dict.fromkeys(queued.values()) if id in sizes]
    sizes_before = accumulate((sizes[id] for id in waiting), initial=0)
    ids = [id for id, before in zip(waiting, sizes_before, strict=False) if before < BATCH_BYTES]
    mentions = _mentions_in(ids)
    # Locked only now, so that no write waits for the reading. One that was destroyed meanwhile gets no rows.
    locked = kept.filter(pk__any=ids).select_for_update(no_key=True, skip_locked=True)
    claimed = set(locked.values_list("pk", flat=True))
    Mention.objects.filter(record__any=list(claimed)).delete()
    Mention.objects.bulk_create((each for each in mentions if each.record_id in claimed), batch_size=2000)
    done = [place for place, id in queued.items() if id in claimed or id not in sizes]
    return PendingScan.objects.filter(pk__any=done).delete()[0]


@action
def queue_rehashing() -> int:
    """After a key rotation, scan again. A subject who is enrolled under the new key would match no older hash."""
    return queue_scans(discovery.under_another_key().values_list("record", flat=True)[:BATCH])


def queue_scans(records: Iterable[UUID]) -> int:
    return len(PendingScan.objects.bulk_create(PendingScan(record_id=id) for id in set(records)))


def _mentions_in(ids: list[UUID]) -> list[Mention]:
    """A hold's or a request's own papers name their subject on purpose, so they are not indexed."""
    site_key, records = discovery.site_key(), without_papers(Record.objects.filter(pk__any=ids))
    found = [(record.pk, each) for record in records.only("body") for each in discovery.found_in(record.content)]
    keys = {each.identifier: discovery.keys_of(each.identifier) for _, each in found}
    known = Mention.objects.filter(ignored=True, key__any=[key for each in keys.values() for key in each])
    ignored, families = set(known.values_list("key", flat=True).distinct()), functools.cache(_families)
    return [
        Mention(
            record_id=id,
            kind=each.kind,
            key=keys[each.identifier][0],
            families=families(each) if each.certain else [],
            site_key=site_key,
            certain=each.certain,
            ignored=not ignored.isdisjoint(keys[each.identifier]),
        )
        for id, each in found
    ]


def _families(found: Found) -> list[str]:
    return sorted({key for spelling in tag_spellings(found) for key in hashes_of(spelling).family})

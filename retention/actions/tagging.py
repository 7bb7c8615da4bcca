"""What staff do about discovery's findings: tag the records, or say that an identifier is nobody's."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db.models import BigIntegerField, F, Func, Q, Value

from core import journal
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Erased
from core.models import Actor
from retention.actions.destruction import HOLD_LOCK
from retention.actions.scanning import queue_scans
from retention.actions.subjects import enrol, tag
from retention.models import Mention, Record, Subject
from retention.queries import coverage, discovery, lineage
from retention.queries.changes import restriction_on
from retention.queries.requests import require_desk
from retention.queries.subjects import match, rows_with


@dataclass(frozen=True)
class Tagged:
    identifiers: int
    records: int
    # The mentions of people who are erased or restricted. Only a request can take their records in.
    refused: list[int]


@action
def tag_mentions(*, mentions: Sequence[int], by: Actor) -> Tagged:
    """Make each record about the identifier found in it, with its other versions and all that was derived from it.

    A mention that has gone, or is tagged already, is passed over.
    """
    require_desk(by)
    # A tag can bring a record under a hold, so no batch may be destroying it meanwhile.
    now = lock_names([HOLD_LOCK])
    chosen = Mention.objects.filter(
        ~discovery.is_tagged(), pk__any=list(mentions), certain=True, record__in=discovery.in_cases(now).values("pk")
    )
    by_key: dict[str, dict[int, UUID]] = defaultdict(dict)
    for key, id, record in chosen.values_list("key", "pk", "record"):
        by_key[key][id] = record
    found_in = functools.cache(lambda id: coverage.by_key(Record.objects.only("body").get(pk=id)))
    identifiers, tagged, refused = 0, set[UUID](), list[int]()
    for sample in coverage.samples(chosen):
        records = list(by_key[sample.key].values())
        if not (found := found_in(sample.record_id).get(sample.key)):
            # It reads differently now, as a phone number does once the region is set.
            queue_scans(records)
        elif subjects := _subjects_of(found.identifier, sample):
            _tag(records, subjects)
            identifiers += 1
            tagged.update(records)
        else:
            refused += by_key[sample.key]
    folders = Counter(Record.objects.filter(pk__any=list(tagged)).values_list("folder", flat=True))
    for folder, count in sorted(folders.items()):
        journal.append(folder, "records.tagged", by=by, at=now, count=count)
    return Tagged(identifiers, len(tagged), sorted(refused))


@action
def set_ignored(*, mentions: Sequence[int], ignored: bool, by: Actor) -> int:
    """Stop or resume listing these mentions' identifiers, in every record. Returns how many identifiers that is."""
    require_desk(by)
    # The job copies the choice to new mentions, so it must not be half way through a batch.
    lock_names([discovery.SCAN_LOCK])
    keys = list(Mention.objects.filter(pk__any=list(mentions)).values_list("key", flat=True).distinct())
    if Mention.objects.filter(key__any=keys, ignored=not ignored).update(ignored=ignored):
        event = "discovery.ignored" if ignored else "discovery.resumed"
        journal.append(journal.ADMINISTRATION, event, by=by, at=clock.now(), count=len(keys))
    return len(keys)


def _subjects_of(identifier: str, sample: Mention) -> list[int]:
    """Empty for someone erased or restricted. Enrolling an erased person would record that they had come back."""
    own = match(identifier).own
    rows = Subject.objects.filter(Q(pk__any=own) | Q(pk__in=rows_with(sample.families).values("pk")))
    restriction_on(list(rows.values_list("pk", flat=True)), lock=True)
    living = list(rows.filter(erased_at=None))
    if any(row.restricted_at for row in living) or (not living and rows.exists()):
        return []
    try:
        return enrol([identifier])
    except Erased:
        return []


def _tag(records: list[UUID], subjects: list[int]) -> None:
    tag(lineage.kin(records=records), subjects)
    # As if their writer had named the subject, so that the tag stays when a case's own subjects change.
    added = Value(subjects, ArrayField(BigIntegerField()))
    named = Func(F("named"), added, function="array_cat", output_field=added.output_field)
    Record.objects.filter(pk__any=records).update(named=named)

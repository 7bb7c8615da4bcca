"""Whether content is still what the journal committed to."""

from collections.abc import Iterable, Iterator
from itertools import islice

from django.db.models import QuerySet

from core.models import Event
from retention.models import JournalCheck, Record

BATCH = 100


def faults() -> Iterator[str]:
    events = Event.objects.filter(commitment__isnull=False).only("stream", "number", "record", "commitment")
    return faults_in(events.iterator(chunk_size=2000))


def faults_in(events: Iterable[Event]) -> Iterator[str]:
    committed = (event for event in events if event.commitment is not None)
    while batch := list(islice(committed, BATCH)):
        records = Record.objects.only("body", "key", "destroyed_at").in_bulk([event.record for event in batch])
        for event in batch:
            record = records.get(event.record)
            if record is None or not (record.destroyed_at or record.commitment() == event.commitment):
                yield f"The content of event {event.number} in stream {event.stream} was altered."


def failed_check() -> QuerySet[JournalCheck]:
    """The latest finished check of the journal, if it found a fault."""
    latest = JournalCheck.objects.exclude(finished_at=None).order_by("-pk").values("pk")[:1]
    return JournalCheck.objects.filter(pk__in=latest, fault_count__gt=0)

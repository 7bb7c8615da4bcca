"""Whether content is still what the journal committed to."""

from collections.abc import Iterator
from itertools import islice

from core.models import Event
from retention.models import Record

BATCH = 100


def faults() -> Iterator[str]:
    events = Event.objects.filter(commitment__isnull=False).values_list("stream", "number", "record", "commitment")
    rows = events.iterator(chunk_size=2000)
    while batch := list(islice(rows, BATCH)):
        records = Record.objects.only("body", "key", "destroyed_at").in_bulk([row[2] for row in batch])
        for stream, number, record_id, commitment in batch:
            record = records.get(record_id)
            if record is None or not (record.destroyed_at or record.commitment() == commitment):
                yield f"The content of event {number} in stream {stream} was altered."

"""The rows and keyed hashes by which a thread's checkpoints and writes are found. All come from their records."""

from collections.abc import Mapping
from uuid import UUID

from pydantic import ValidationError

from casekeep.integrations.graphs.shapes import ThreadCheckpoint, ThreadWrites
from core import keys
from core.db import prepared
from retention.actions.store import add_lookups
from retention.models import Folder
from retention.rules.vocabulary import GRAPH_CHECKPOINT, GRAPH_WRITES

NAMESPACE, RUN = "graph namespace", "graph run"
IndexedPart = ThreadCheckpoint | ThreadWrites

_INSERT = """
INSERT INTO graphs_entry (record_id, case_id, checkpoint, parent, is_checkpoint, nested, pruned)
VALUES (%s, %s, %s, %s, %s, %s, false)
"""


def index(case_id: UUID, entries: Mapping[UUID, IndexedPart]) -> None:
    for id, entry in entries.items():
        is_checkpoint, parent = isinstance(entry, ThreadCheckpoint), getattr(entry, "parent", None)
        prepared.send(_INSERT, [id, case_id, entry.checkpoint, parent, is_checkpoint, bool(entry.namespace)])
        named = {NAMESPACE: entry.namespace, RUN: entry.run} if isinstance(entry, ThreadCheckpoint) else {}
        if found_by := [keys.pseudonym(purpose, name) for purpose, name in named.items() if name]:
            add_lookups(id, case_id, found_by)


def index_folder(folder: Folder) -> None:
    """Index a thread whose records were all added at once, from a case file or from another thread."""
    records = folder.records.filter(kind__in=[GRAPH_CHECKPOINT, GRAPH_WRITES], destroyed_at=None, restricted_at=None)
    for record in records.only("kind", "body", "folder").iterator(chunk_size=100):
        shape = ThreadCheckpoint if record.kind == GRAPH_CHECKPOINT else ThreadWrites
        try:
            index(folder.pk, {record.pk: shape.model_validate(record.content)})
        except ValidationError:
            # Before these kinds were Casekeep's own, a worker could give them to any record.
            continue

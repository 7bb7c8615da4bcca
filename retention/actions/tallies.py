"""Folding the changes in the number of records into totals, so that both tables stay small."""

from core.db import prepared
from core.db.transactions import action, try_lock_name
from retention.models import TallyTotal

BATCH = 5000

_FOLD = """
WITH change AS (
    DELETE FROM retention_tallychange
    WHERE id = ANY(ARRAY(SELECT id FROM retention_tallychange ORDER BY id LIMIT %s)) RETURNING *
),
added AS (
    INSERT INTO retention_tallytotal AS total
        (id, retention_class, purposes, day, kind, sensitivity, author, folder_kind, scope, records, bytes)
    SELECT encode(substr(sha256(convert_to(
               json_build_array(retention_class, purposes, day, kind, sensitivity, author, folder_kind, scope)::text,
               'UTF8'
           )), 1, 16), 'hex')::uuid,
           retention_class, purposes, day, coalesce(kind, ''), coalesce(sensitivity, ''), author,
           coalesce(folder_kind, ''), scope, sum(records), sum(bytes)
    FROM change
    GROUP BY retention_class, purposes, GROUPING SETS ((day), (kind, sensitivity, author, folder_kind, scope))
    ON CONFLICT (id) DO UPDATE SET records = total.records + excluded.records, bytes = total.bytes + excluded.bytes
)
SELECT count(*) FROM change
"""


@action
def fold_batch() -> int:
    """Only a full batch counts as work, or the job would go round for as long as anyone writes."""
    if not try_lock_name("record tallies"):
        return 0
    [(folded,)] = prepared.rows(_FOLD, [BATCH])
    TallyTotal.objects.filter(records=0, bytes=0).delete()
    return BATCH if folded == BATCH else 0

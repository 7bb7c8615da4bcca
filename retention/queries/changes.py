"""What has happened to a folder's records. The gate asks when it runs, so a correction has nobody to tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from core import prepared
from retention.models import Folder

_CHANGED = """
WITH changed AS (
    SELECT status, restricted_at, destroyed_at FROM retention_record
    WHERE folder_id = %(folder)s AND changed_at > %(since)s
    UNION ALL
    SELECT status, restricted_at, destroyed_at FROM retention_edge e JOIN retention_record r ON r.id = e.parent_id
    WHERE e.into = %(folder)s AND changed_at > %(since)s
)
SELECT CASE WHEN restricted_at IS NOT NULL OR destroyed_at IS NOT NULL THEN 'erased' ELSE status END FROM changed
UNION
SELECT 'erased' FROM retention_subject WHERE id = ANY(%(others)s::bigint[]) AND restricted_at > %(since)s
"""


@dataclass(frozen=True, slots=True)
class Seal:
    """Whether any of some subjects is restricted, and whether that is an erasure."""

    restricted: bool = False
    erased: bool = False


def seal_on(subjects: Sequence[int], *, lock: bool = False) -> Seal:
    """With `lock`, no subject can be restricted or erased until this transaction ends."""
    if not subjects:
        return Seal()
    query = "SELECT restricted_at, erased_at FROM retention_subject WHERE id = ANY(%s::bigint[]) ORDER BY id"
    rows = prepared.rows(query + (" FOR SHARE" if lock else ""), [list(subjects)])
    return Seal(any(restricted for restricted, _ in rows), any(erased for _, erased in rows))


def changes_since(folder: Folder, since: datetime) -> frozenset[str]:
    """How the folder's records, and their parents elsewhere, have changed: their statuses, and `erased`."""
    changes = prepared.rows(_CHANGED, {"folder": folder.pk, "since": since, "others": folder.other_subjects})
    return frozenset(change for (change,) in changes)

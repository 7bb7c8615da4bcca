"""What has happened to a folder's records. The gate asks when it runs, so a correction has nobody to tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from core.db import prepared
from retention.models import Folder
from retention.rules.changes import RecordChange

_CHANGED = """
WITH changed AS (
    SELECT id, series, status, restricted_at, destroyed_at, changed_at FROM retention_record
    WHERE folder_id = %(folder)s AND changed_at > %(since)s AND NOT people_only
    UNION
    SELECT r.id, series, status, restricted_at, destroyed_at, changed_at
    FROM retention_edge e JOIN retention_record r ON r.id = e.parent_id
    WHERE e.into = %(folder)s AND changed_at > %(since)s
)
SELECT id, CASE WHEN restricted_at IS NOT NULL OR destroyed_at IS NOT NULL THEN 'erased' ELSE status END, changed_at, (
    SELECT id FROM retention_record latest
    WHERE changed.status IN ('corrected', 'superseded')
      AND latest.series = coalesce(changed.series, changed.id) AND latest.replaced_at IS NULL
)
FROM changed
UNION ALL
SELECT NULL, 'erased', restricted_at, NULL FROM retention_subject
WHERE id = ANY(%(others)s::bigint[]) AND restricted_at > %(since)s
ORDER BY 3, 1
"""
_SUBJECTS = """
SELECT restricted_at, erased_at, objected_purposes FROM retention_subject WHERE id = ANY(%s::bigint[]) ORDER BY id
"""


@dataclass(frozen=True, slots=True)
class SubjectRestriction:
    """Whether any of some subjects is restricted, and whether that is an erasure."""

    restricted: bool = False
    erased: bool = False
    # For each who has objected to some purposes, those purposes.
    objections: tuple[tuple[str, ...], ...] = ()


def restriction_on(subjects: Sequence[int], *, lock: bool = False) -> SubjectRestriction:
    """With `lock`, no subject can be restricted or erased until this transaction ends."""
    if not subjects:
        return SubjectRestriction()
    rows = prepared.rows(_SUBJECTS + (" FOR SHARE" if lock else ""), [list(subjects)])
    return SubjectRestriction(
        restricted=any(restricted for restricted, _, _ in rows),
        erased=any(erased for _, erased, _ in rows),
        objections=tuple(tuple(purposes) for _, _, purposes in rows if purposes),
    )


def ask_for_changes(folder: Folder, since: datetime) -> prepared.Answer[tuple[RecordChange, ...]]:
    """How the folder's records, and their parents elsewhere, have changed. The earliest change is first.

    No work rests on a record that is for people only, so those are left out.
    """
    changes = prepared.ask(_CHANGED, {"folder": folder.pk, "since": since, "others": folder.other_subjects})
    return lambda: tuple(RecordChange(*change) for change in changes())

"""Finding a thread's case. Every step of every graph does it, so it is two plain statements."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from casekeep.graphs.shapes import Thread
from cases.queries.cases import NO_SUCH_CASE, REFERENCE
from core import clock, keys, prepared
from core.errors import Forbidden, NotFound
from core.models import Actor
from retention.models import Folder, RetentionClass, Scope
from retention.queries.access import barred_from, refusal
from retention.rules.vocabulary import GRAPH_KINDS, Withheld

# The generation of a thread that has no case.
UNOPENED = ""
NOT_ENTITLED = "You may not use threads in this workflow. Ask an administrator."

_FIND = """
SELECT c.id, c.active_at FROM retention_lookup l
JOIN cases_case c ON c.id = l.folder_id
WHERE l.key = ANY(%s::text[]) AND c.workflow_id = %s
ORDER BY l.id LIMIT 1
"""
_LOAD = """
SELECT f.purposes, f.subjects, f.closed_at, s.providers, k.purposes, k.trigger, k.period, k.action, clock_timestamp(),
       ARRAY(SELECT key FROM retention_subject WHERE id = ANY(f.subjects)),
       (SELECT count(*) FROM core_event WHERE stream = f.id AND type = 'thread.deleted'),
       EXISTS (
           SELECT FROM retention_record WHERE folder_id = f.id AND changed_at IS NOT NULL AND kind = ANY(%s::text[])
       )
FROM retention_folder f, retention_scope s, retention_retentionclass k
WHERE f.id = %s AND s.name = f.scope_id AND k.code = 'workflow'
"""


@dataclass(frozen=True)
class Found:
    folder: Folder
    retention_class: RetentionClass
    now: datetime
    active_at: datetime
    subject_keys: frozenset[str]
    deletions: int
    has_redactions: bool

    @property
    def id(self) -> UUID:
        return self.folder.pk

    @property
    def generation(self) -> str:
        return f"{self.id}.{self.deletions}"


def find(asked: Thread, by: Actor, *, lock: bool = False) -> Found | None:
    """With `lock`, the case is held as a turn holds it."""
    if not by.entitled_to(asked.workflow):
        raise Forbidden(NOT_ENTITLED, code="not_entitled")
    wanted = [keys.pseudonyms(REFERENCE, asked.thread), asked.workflow]
    if not (cases := prepared.rows(_FIND + ("FOR NO KEY UPDATE OF c" if lock else ""), wanted)):
        return None
    id, active_at = cases[0]
    (row,) = prepared.rows(_LOAD, [list(GRAPH_KINDS), id])
    purposes, subjects, closed_at, providers, limits, trigger, period, action, now, *rest = row
    scope = Scope(name=asked.workflow, providers=providers)
    folder = Folder(id=id, scope=scope, purposes=purposes, subjects=subjects, closed_at=closed_at)
    if barred := barred_from(folder, by):
        raise NotFound(NO_SUCH_CASE) if barred == Withheld.NOT_ENTITLED else refusal(barred)
    kept_as = RetentionClass(id=None, code="workflow", purposes=limits, trigger=trigger, period=period, action=action)
    subject_keys, deletions, has_redactions = rest
    return Found(folder, kept_as, clock.told_by(now), active_at, frozenset(subject_keys), deletions, has_redactions)

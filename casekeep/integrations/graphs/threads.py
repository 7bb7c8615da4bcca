"""Finding a thread's case. Every step of every graph does it, so it is two plain statements."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from casekeep.integrations.graphs.shapes import Thread
from cases.queries.cases import NO_SUCH_CASE, REFERENCE
from cases.queries.spellings import may_use_workflow, workflow_for
from core import keys
from core.db import clock, prepared
from core.errors import Forbidden, NotFound
from core.models import Actor
from retention.models import Folder, RetentionClass, Scope
from retention.queries.access import barred_from, refusal
from retention.rules.vocabulary import GRAPH_KINDS, Withheld

# The generation of a thread that has no case.
UNOPENED = ""

# Without statistics, as in a young database, PostgreSQL takes any index that fits for as good as another. These are
# written so that none fits which leads through all of a workflow's cases, or all of a thread's records.
_FIND = """
SELECT id, active_at FROM cases_case WHERE id = (
    SELECT folder_id FROM retention_lookup l
    WHERE key = ANY(%s::text[]) AND (SELECT workflow_id FROM cases_case WHERE id = l.folder_id) = %s
    ORDER BY l.id LIMIT 1
)
"""
_LOCK = f"{_FIND} FOR NO KEY UPDATE"
_LOAD = f"""
SELECT f.purposes, f.subjects, f.closed_at, f.providers, s.name, s.providers,
       k.id, k.purposes, k.trigger, k.period, k.action, clock_timestamp(),
       ARRAY(SELECT key FROM retention_subject WHERE id = ANY(f.subjects)),
       (SELECT count(*) FROM core_event WHERE stream = f.id AND type = 'thread.deleted'),
       EXISTS (
           SELECT FROM retention_record
           WHERE folder_id = f.id AND changed_at > '-infinity' AND kind || '' = ANY(ARRAY{list(GRAPH_KINDS)})
       )
FROM retention_folder f, retention_scope s, retention_retentionclass k
WHERE f.id = %s AND s.name = f.scope_id AND k.code = 'workflow'
"""


@dataclass(frozen=True)
class FoundThread:
    """A thread's case, with all that a read or a save needs to know of it."""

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


def require_entitled(by: Actor, workflow: str) -> None:
    if not (by.entitled_to(workflow) or may_use_workflow(by, workflow)):
        raise Forbidden("You may not use threads in this workflow. Ask an administrator.", code="not_entitled")


def case_in(generation: str | None) -> UUID | None:
    with suppress(ValueError):
        return UUID((generation or "").partition(".")[0])
    return None


def find(asked: Thread, by: Actor, *, lock: bool = False) -> FoundThread | None:
    """With `lock`, the case's row is locked as `lock_case` locks it."""
    require_entitled(by, asked.workflow)
    sql, references = _LOCK if lock else _FIND, keys.pseudonyms(REFERENCE, asked.thread)
    cases = prepared.rows(sql, [references, asked.workflow])
    if not cases and (stored := workflow_for(asked.workflow).name) != asked.workflow:
        cases = prepared.rows(sql, [references, stored])
    if not cases:
        return None
    id, active_at = cases[0]
    return _found_for(by, id, active_at, prepared.rows(_LOAD, [id])[0])


def ask_to_lock(asked: Thread, by: Actor, case_id: UUID) -> prepared.Answer[FoundThread | None]:
    """`find` with a lock, in the next statement's round trip. It gives None unless that is the thread's case."""
    require_entitled(by, asked.workflow)
    cases = prepared.ask(_LOCK, [keys.pseudonyms(REFERENCE, asked.thread), asked.workflow])
    loaded = prepared.ask(_LOAD, [case_id])
    return lambda: next(
        (_found_for(by, id, active_at, loaded()[0]) for id, active_at in cases() if id == case_id), None
    )


def _found_for(by: Actor, id: UUID, active_at: datetime, row: tuple[Any, ...]) -> FoundThread:
    (
        purposes,
        subjects,
        closed_at,
        providers,
        workflow,
        shared_with,
        class_id,
        limits,
        trigger,
        period,
        action,
        now,
        *rest,
    ) = row
    columns = {"id": id, "purposes": purposes, "subjects": subjects, "closed_at": closed_at, "providers": providers}
    folder = prepared.loaded(Folder, columns | {"scope_id": workflow})
    folder.scope = prepared.loaded(Scope, {"name": workflow, "providers": shared_with})
    if barred := barred_from(folder, by):
        raise NotFound(NO_SUCH_CASE) if barred == Withheld.NOT_ENTITLED else refusal(barred)
    rule = {"code": "workflow", "purposes": limits, "trigger": trigger, "period": period, "action": action}
    retention_class = prepared.loaded(RetentionClass, rule | {"id": class_id})
    subject_keys, deletions, has_redactions = rest
    return FoundThread(
        folder, retention_class, clock.from_database(now), active_at, frozenset(subject_keys), deletions, has_redactions
    )

"""Locking a case for one action. Every change to a case is made through a `LockedCase`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from cases.models import Case, Revision
from cases.queries import cases
from cases.rules import case_blockers
from core import jobs, journal
from core.db import prepared
from core.db.transactions import ask_to_lock_names, lock_names, require_transaction
from core.errors import Blocked, Invalid
from core.models import Actor
from retention.actions.store import Writer
from retention.models import Record

_LOCK = "SELECT FROM cases_case WHERE id = %s FOR NO KEY UPDATE"


class LockedCase:
    """A case that is locked for one action, with the actor, the time and a writer for its records."""

    def __init__(self, case: Case, by: Actor | None, now: datetime) -> None:
        self.case, self.by, self.now = case, by, now
        self.store = Writer(case.folder, by, now)
        self._changes: dict[str, Any] = {}

    def change(self, **fields: Any) -> None:
        """Set fields of the case. They are saved together, by `finish`."""
        for name, value in fields.items():
            setattr(self.case, name, value)
        self._changes |= fields

    def revise(self, **fields: Any) -> None:
        """Set fields and raise the case's revision, so that an amendment based on the old one is refused."""
        if "revision" not in self._changes:
            fields["revision"] = self.case.revision + 1
        self.change(**fields)

    def note(self, event: str, /, *, about: UUID | None = None, record: Record | None = None, **data: Any) -> None:
        """Append an event to the case's journal."""
        journal.append(self.case.pk, event, by=self.by, at=self.now, about=about, record=record, **data)
        if self.by:
            self.change(active_at=self.now)
        if self.by and not self.by.is_agent:
            # An agent may be asleep until a person has acted.
            jobs.wake("inbox")

    def keep_reason(self, reason: str, about: Revision | None = None) -> Record | None:
        """Store a person's reason, as evidence. None if a subject of the case, or of that revision, was erased."""
        return self.store.keep_evidence("reason", {"reason": reason}, about=about.own_subjects if about else ())

    def require_future(self, moment: datetime | None, *, field: str) -> None:
        if moment and moment <= self.now:
            raise Invalid({field: "Give a time in the future."})

    def require_open(self) -> None:
        if blockers := list(case_blockers.ended(self.case.status)):
            raise Blocked(blockers)

    def lock_slots(self, slots: list[str]) -> None:
        """Lock these slots. That may mean waiting, so `now` is read again."""
        self.now = self.store.now = lock_names(slots)

    @contextmanager
    def locking_slots(self, slots: list[str]) -> Iterator[None]:
        """`lock_slots`, in one round trip with the block's first query. That block must not use `now`."""
        held_at = ask_to_lock_names(slots)
        yield
        self.now = self.store.now = held_at()

    def finish(self) -> None:
        if self._changes:
            prepared.update(self.case, self._changes)
            self._changes = {}


@contextmanager
def lock_case(case_id: UUID, by: Actor | None, *, check_access: bool = True) -> Iterator[LockedCase]:
    """Lock a case. With no `by`, a job is acting."""
    lock_case_row(case_id)
    with load_locked_case(case_id, by, check_access=check_access) as locked:
        yield locked


@contextmanager
def load_locked_case(
    case_id: UUID, by: Actor | None, *, check_access: bool = True, with_policy: bool = True
) -> Iterator[LockedCase]:
    """Load a case whose row the caller has already locked."""
    case, now = cases.load_unchecked_with_time(case_id, with_policy=with_policy)
    if by and check_access:
        cases.require_access(case, by)
    locked = LockedCase(case, by, now)
    yield locked
    locked.finish()


def lock_case_row(case_id: UUID) -> None:
    """Lock only the row. A joined query that waits for a lock pairs the new row with old rows of the other tables."""
    require_transaction()
    prepared.send(_LOCK, [case_id])


def try_lock_case(case_id: UUID) -> bool:
    """Lock a case for a job, unless someone has it: the job then passes it over until its next run."""
    require_transaction()
    return bool(prepared.run(f"{_LOCK} SKIP LOCKED", [case_id]))

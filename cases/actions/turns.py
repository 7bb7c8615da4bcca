"""A turn: one action's hold on one case. Every change to a case happens inside one."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from cases.models import Case
from cases.queries import cases
from cases.rules import gate
from core import journal, prepared
from core.errors import Blocked
from core.models import Actor
from core.transactions import lock_names
from retention.actions.store import Writer
from retention.models import Record

_LOCK = "SELECT FROM cases_case WHERE id = %s FOR NO KEY UPDATE"


class Turn:
    def __init__(self, case: Case, by: Actor | None, now: datetime) -> None:
        self.case, self.by, self.now = case, by, now
        self.store = Writer(case.folder, by, now)
        self._changes: dict[str, Any] = {}

    def change(self, **fields: Any) -> None:
        """Set fields of the case. They are written together, when the turn ends."""
        for name, value in fields.items():
            setattr(self.case, name, value)
        self._changes |= fields

    def revise(self, **fields: Any) -> None:
        """A change that someone about to amend the case must see first."""
        if "revision" not in self._changes:
            fields["revision"] = self.case.revision + 1
        self.change(**fields)

    def note(self, event: str, /, *, about: UUID | None = None, record: Record | None = None, **data: Any) -> None:
        journal.append(self.case.pk, event, by=self.by, at=self.now, about=about, record=record, **data)
        if self.by:
            self.change(active_at=self.now)

    def require_open(self) -> None:
        if blockers := list(gate.ended(self.case.status)):
            raise Blocked(blockers)

    def lock_slots(self, slots: list[str]) -> None:
        """That may take a while, so the turn's time moves on."""
        self.now = self.store.now = lock_names(slots)

    def finish(self) -> None:
        if self._changes:
            prepared.update(self.case, self._changes)
            self._changes = {}


@contextmanager
def turn_on(case_id: UUID, by: Actor | None, *, check_access: bool = True) -> Iterator[Turn]:
    """Lock a case. With no `by`, a job is acting."""
    # Alone, because a joined query that waits for its lock pairs the new row with the old rows of the others.
    prepared.run(_LOCK, [case_id])
    with turn_on_locked(case_id, by, check_access=check_access) as turn:
        yield turn


@contextmanager
def turn_on_locked(case_id: UUID, by: Actor | None, *, check_access: bool = True) -> Iterator[Turn]:
    """For a caller that took the lock in the statement that found the case."""
    case, now = cases.unchecked_now(case_id)
    if by and check_access:
        cases.require_access(case, by)
    turn = Turn(case, by, now)
    yield turn
    turn.finish()


def claim(case_id: UUID) -> bool:
    """Lock a case for a job, unless someone has it: the job then passes it over until its next run."""
    return bool(prepared.run(f"{_LOCK} SKIP LOCKED", [case_id]))

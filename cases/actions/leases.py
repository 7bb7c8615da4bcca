"""The right to advance a case: bound to its holder, and fenced by a number that only rises."""

import hmac
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import F, Q, QuerySet

from cases.actions.locking import LockedCase, load_locked_case, lock_case, try_lock_case
from cases.actions.reopening import reopen_if_idle
from cases.actions.sources import lock_to_resume, queue_read, read_sources_first
from cases.models import Case
from cases.queries import recovery
from cases.queries.schemas import RecoveryRecord
from cases.rules import case_blockers
from cases.rules.blockers import Code, verdict_of
from cases.rules.vocabulary import Verdict
from core import keys
from core.db import clock
from core.db.transactions import action
from core.errors import Blocked, Blocker
from core.models import Actor
from core.rules.roles import WORKERS
from retention.actions.folders import end_working_records, keep_working_records
from retention.queries.access import barred_from
from retention.rules.vocabulary import Withheld

LEASE_DURATION = timedelta(minutes=5)
BATCH = 100


@dataclass(frozen=True)
class Resumption:
    verdict: Verdict
    blockers: list[Blocker]
    case: Case
    leased: bool = False
    record: RecoveryRecord | None = None
    # When a lease was last used before this.
    paused_at: datetime | None = None

    @property
    def remembered(self) -> Case | None:
        return self.case if self.leased else None


def token_for(case: Case, by: Actor, now: datetime) -> str | None:
    """The lease's token, if `by` holds it. Tokens are derived, and never stored."""
    return _tokens(case)[0] if case.leased_to(now) == by else None


@action
def resume(
    *, case_id: UUID, by: Actor, provider: str | None = None, model: str | None = None, takeover: bool = False
) -> Resumption:
    """Refresh the sources, run the gate and, if it allows, grant a lease that supersedes any earlier one."""
    by.require(*WORKERS)
    connectors_read_sources = lock_to_resume(case_id)
    with load_locked_case(case_id, by, check_access=False) as locked:
        case, paused_at = locked.case, locked.case.worked_at
        if barred := barred_from(case.folder, by, provider=provider):
            return _refuse(locked, barred, provider)
        reopen_if_idle(locked)
        if connectors_read_sources:
            read_sources_first(locked)
        holder = case.leased_to(locked.now)
        # An agent never pushes a person aside.
        displaces = takeover and holder not in (None, by) and bool(holder and (holder.is_agent or not by.is_agent))
        record, ruling = recovery.recover(case, by, locked.now, ignore_lease=displaces)
        if ruling.allows_lease:
            end_working_records(case.folder, now=locked.now)
            locked.change(lease_holder=by, lease_fence=case.lease_fence + 1)
            _renew(locked)
            record.lease_holder, record.lease_expires_at = by.name, case.lease_expires_at
        if case.sources_due_at:
            queue_read(locked)
        locked.note(
            "case.resumed",
            verdict=ruling.verdict,
            blockers=sorted({blocker.code for blocker in ruling.blockers}),
            fence=case.lease_fence if ruling.allows_lease else None,
            took_over=(displaces and ruling.allows_lease) or None,
            provider=provider or by.provider or None,
            model=model,
        )
        return Resumption(ruling.verdict, ruling.blockers, case, ruling.allows_lease, record, paused_at)


@action
def heartbeat(*, case_id: UUID, lease: str, by: Actor) -> Case:
    with lock_case(case_id, by) as locked:
        use_lease(locked, lease, to_write=False)
        return locked.case


@action
def pause(*, case_id: UUID, lease: str, by: Actor) -> Case:
    with lock_case(case_id, by) as locked:
        use_lease(locked, lease, to_write=False)
        end_lease(locked)
        locked.note("case.paused", fence=locked.case.lease_fence)
        return locked.case


def lease_blockers(locked: LockedCase, lease: str) -> list[Blocker]:
    """Why this lease cannot be used. If it can, there are no blockers and it is renewed."""
    case = locked.case
    if locked.by:
        locked.by.require(*WORKERS)
    held = locked.by is not None and case.leased_to(locked.now) == locked.by and not locked.store.restriction.restricted
    if held and any(hmac.compare_digest(token.encode(), lease.encode()) for token in _tokens(case)):
        _renew(locked)
        return []
    return [*case_blockers.ended(case.status), Code.LEASE_LOST.blocker("This lease has ended, or is not yours.")]


def use_lease(locked: LockedCase, lease: str, *, to_write: bool = True) -> None:
    if to_write:
        locked.store.require_unrestricted()
    if blockers := lease_blockers(locked, lease):
        raise Blocked(blockers)


def end_lease(locked: LockedCase) -> None:
    locked.change(lease_holder=None, lease_expires_at=None)
    end_working_records(locked.case.folder, now=locked.now)


def lapsed(now: datetime) -> QuerySet[Case]:
    leased = Case.objects.filter(lease_holder__isnull=False)
    deactivated = Q(lease_holder__is_active=False) | Q(lease_holder__deactivated_at__gte=F("worked_at"))
    return leased.filter(Q(lease_expires_at__lte=now) | deactivated)


def mark_lapsed() -> int:
    """End a batch of expired leases. Readers already treat them as ended."""
    return sum(map(_mark_lapsed, lapsed(clock.now()).values_list("pk", flat=True)[:BATCH]))


@action
def _mark_lapsed(case_id: UUID) -> bool:
    if not try_lock_case(case_id):
        return False
    with load_locked_case(case_id, None) as locked:
        if not lapsed(locked.now).filter(pk=case_id).exists():
            return False
        end_lease(locked)
        locked.note("lease.lapsed", fence=locked.case.lease_fence)
    return True


def _refuse(locked: LockedCase, barred: Withheld, provider: str | None) -> Resumption:
    blocker = Code.NOT_ENTITLED.blocker("You are not entitled to this case.")
    if barred == Withheld.PROVIDER:
        blocker = Code.PROVIDER_NOT_ALLOWED.blocker("This workflow is not shared with your model provider.")
        if locked.by and locked.by.is_agent and not locked.by.provider:
            blocker = replace(blocker, remedy="Ask an administrator to register this agent's provider.")
    locked.note("case.resume_refused", blockers=[blocker.code], provider=provider)
    return Resumption(verdict_of([blocker]), [blocker], locked.case)


def _renew(locked: LockedCase) -> None:
    locked.change(lease_expires_at=locked.now + LEASE_DURATION, worked_at=locked.now)
    if locked.case.folder.working_until:
        keep_working_records(locked.case.folder, until=locked.now + LEASE_DURATION, now=locked.now)


def _tokens(case: Case) -> list[str]:
    return keys.pseudonyms("lease", str(case.pk), str(case.lease_fence), str(case.lease_holder_id))

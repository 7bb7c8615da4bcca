"""The right to advance a case: bound to its holder, and fenced by a number that only rises."""

import hmac
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import F, Q, QuerySet

from cases.actions.reopening import wake
from cases.actions.sources import queue_read
from cases.actions.turns import Turn, turn_on
from cases.models import Case
from cases.queries import recovery
from cases.queries.shapes import RecoveryRecord
from cases.rules import gate
from cases.rules.blockers import Code, verdict_of
from cases.rules.vocabulary import Verdict
from core import clock, keys
from core.errors import Blocked, Blocker
from core.models import Actor
from core.rules.roles import WORKERS
from core.transactions import action
from retention.actions.folders import end_working_records, keep_working_records
from retention.queries.access import barred_from
from retention.rules.vocabulary import Withheld

LEASE = timedelta(minutes=5)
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
    """The lease's token, if `by` holds it. It is derived, so there is none in the database to steal."""
    return _tokens(case)[0] if case.leased_to(now) == by else None


@action
def resume(
    *, case_id: UUID, by: Actor, provider: str | None = None, model: str | None = None, takeover: bool = False
) -> Resumption:
    """Run the gate and, if it allows, grant a lease that supersedes any earlier one."""
    by.require(*WORKERS)
    with turn_on(case_id, by, check_access=False) as turn:
        case, paused_at = turn.case, turn.case.worked_at
        if barred := barred_from(case.folder, by, provider=provider):
            return _refuse(turn, barred, provider)
        wake(turn)
        holder = case.leased_to(turn.now)
        # An agent never pushes a person aside.
        displaces = takeover and holder not in (None, by) and bool(holder and (holder.is_agent or not by.is_agent))
        record, ruling = recovery.recover(case, by, turn.now, ignore_lease=displaces)
        if ruling.allows_lease:
            end_working_records(case.folder, now=turn.now)
            turn.change(lease_holder=by, lease_fence=case.lease_fence + 1)
            _renew(turn)
            record.lease_holder, record.lease_expires_at = by.name, case.lease_expires_at
        if case.sources_due_at:
            queue_read(turn)
        turn.note(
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
    with turn_on(case_id, by) as turn:
        use_lease(turn, lease, to_write=False)
        return turn.case


@action
def pause(*, case_id: UUID, lease: str, by: Actor) -> Case:
    with turn_on(case_id, by) as turn:
        use_lease(turn, lease, to_write=False)
        end_lease(turn)
        turn.note("case.paused", fence=turn.case.lease_fence)
        return turn.case


def lease_blockers(turn: Turn, lease: str) -> list[Blocker]:
    """Nothing if the lease is good, which also renews it."""
    case = turn.case
    if turn.by:
        turn.by.require(*WORKERS)
    held = turn.by is not None and case.leased_to(turn.now) == turn.by and not turn.store.seal.restricted
    if held and any(hmac.compare_digest(token.encode(), lease.encode()) for token in _tokens(case)):
        _renew(turn)
        return []
    return [*gate.ended(case.status), Code.LEASE_LOST.blocker("This lease has ended, or is not yours.")]


def use_lease(turn: Turn, lease: str, *, to_write: bool = True) -> None:
    if to_write:
        turn.store.require_unsealed()
    if blockers := lease_blockers(turn, lease):
        raise Blocked(blockers)


def end_lease(turn: Turn) -> None:
    turn.change(lease_holder=None, lease_expires_at=None)
    end_working_records(turn.case.folder, now=turn.now)


def lapsed(now: datetime) -> QuerySet[Case]:
    leased = Case.objects.filter(lease_holder__isnull=False)
    deactivated = Q(lease_holder__is_active=False) | Q(lease_holder__deactivated_at__gte=F("worked_at"))
    return leased.filter(Q(lease_expires_at__lte=now) | deactivated)


def mark_lapsed() -> int:
    """Write down what is already true on read."""
    return sum(map(_mark_lapsed, lapsed(clock.now()).values_list("pk", flat=True)[:BATCH]))


@action
def _mark_lapsed(case_id: UUID) -> bool:
    if not lapsed(clock.now()).filter(pk=case_id).select_for_update(of=["self"], no_key=True, skip_locked=True):
        return False
    with turn_on(case_id, None) as turn:
        end_lease(turn)
        turn.note("lease.lapsed", fence=turn.case.lease_fence)
    return True


def _refuse(turn: Turn, barred: Withheld, provider: str | None) -> Resumption:
    blocker = Code.NOT_ENTITLED.blocker("You are not entitled to this case.")
    if barred == Withheld.PROVIDER:
        blocker = Code.PROVIDER_NOT_ALLOWED.blocker("This workflow is not shared with your model provider.")
        if turn.by and turn.by.is_agent and not turn.by.provider:
            blocker = replace(blocker, remedy="Ask an administrator to register this agent's provider.")
    turn.note("case.resume_refused", blockers=[blocker.code], provider=provider)
    return Resumption(verdict_of([blocker]), [blocker], turn.case)


def _renew(turn: Turn) -> None:
    turn.change(lease_expires_at=turn.now + LEASE, worked_at=turn.now)
    if turn.case.folder.working_until:
        keep_working_records(turn.case.folder, until=turn.now + LEASE, now=turn.now)


def _tokens(case: Case) -> list[str]:
    return keys.pseudonyms("lease", str(case.pk), str(case.lease_fence), str(case.lease_holder_id))

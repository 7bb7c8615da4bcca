"""Charging effects to caps. Every statement that changes charges changes their totals with them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Attempt, CapCharge, CapTotal, Case, Workflow
from cases.queries.caps import BATCH, Counter, counter, families_for, meter_of, spending_of, total_names
from cases.queries.spellings import stored_spellings
from cases.rules import caps
from cases.rules.caps import Usage
from cases.rules.policy import Cap, Policy
from cases.rules.vocabulary import AttemptStatus, Kind
from core.db import clock, prepared
from core.db.transactions import action, lock_names, share_names
from core.rules.names import normal_form
from retention.models import PendingHashCleanup

# The name under which an erasure's certificate lists what caps keep.
KEPT_FOR = "cap"

# In key order, so that two transactions cannot each hold a total that the other needs.
_ADD_TO_TOTALS = """
INSERT INTO cases_captotal AS total (id, meter, key, amount, count, charges)
SELECT gen_random_uuid(), meter, key, sum(sign * amount), sum(sign * count), sum(sign)
FROM changed GROUP BY meter, key ORDER BY meter, key
ON CONFLICT (meter, key) DO UPDATE
SET amount = total.amount + excluded.amount, count = total.count + excluded.count,
    charges = total.charges + excluded.charges
RETURNING id, charges
"""
_ADD = f"""
WITH changed AS (
    INSERT INTO cases_capcharge (id, attempt_id, meter, key, per, currency, ends_at, amount, count)
    SELECT gen_random_uuid(), * FROM unnest(
        %s::uuid[], %s::text[], %s::text[], %s::text[], %s::text[], %s::timestamptz[], %s::numeric[], %s::integer[]
    )
    RETURNING meter, key, amount, count, 1 AS sign
) {_ADD_TO_TOTALS}"""
_REMOVE = f"""
WITH changed AS (
    DELETE FROM cases_capcharge WHERE id = ANY(%s::uuid[]) RETURNING meter, key, amount, count, -1 AS sign
) {_ADD_TO_TOTALS}"""
_ADDED_FIELDS = ("attempt_id", "meter", "key", "per", "currency", "ends_at", "amount", "count")


def policy_lock(workflow: str) -> str:
    """Held by a change to a workflow's caps. Whatever charges them shares it, and only then reads the policy."""
    return f"caps of {normal_form(workflow)}"


def locks(counters: Iterable[Counter]) -> list[str]:
    """The names that a dispatch locks with its slot, so that no other reads these totals until it has spent."""
    return [f"cap {meter} {key}" for meter, key in total_names(counters)]


def spend(attempt: Attempt, counters: Iterable[Counter]) -> None:
    """Charge a new attempt to its caps. The caller holds their `locks`."""
    _add(list(_charges(attempt, counters)))


def follow_attempt(attempt: Attempt) -> None:
    """Correct an attempt's charges, now that it has failed, turned out not to have, or moved another amount."""
    share_names([policy_lock(attempt.case.workflow_id)])
    charges = list(attempt.cap_charges.order_by("pk").select_for_update())
    _remove([charge.pk for charge in charges])
    for charge in charges:
        usage = _usage(attempt, charge.currency)
        charge.amount, charge.count = usage.amount, usage.count
    _add(charges)


def recount_case(case: Case) -> None:
    """Charge a case's writes afresh: one was done by hand, they were imported, or its data subjects have changed."""
    share_names([policy_lock(case.workflow_id)])
    now = clock.now()
    if not (meters := _meters(case.workflow_id, Workflow.objects.get(pk=case.workflow_id).policy)):
        return
    earlier = CapCharge.objects.filter(attempt__case=case, meter__in=meters)
    stale = list(earlier.order_by("pk").select_for_update(of=["self"]).values_list("pk", flat=True))
    charges = [charge for batch in _recount(case.attempts.all(), list(meters.values()), now) for charge in batch]
    _remove(stale)
    _add(charges)


def follow_policy(workflow: Workflow, policy: Policy) -> None:
    """Before a locked workflow's policy is replaced: count what is in each new cap's window, and drop the old caps."""
    before, after = _meters(workflow.name, Policy.model_validate(workflow.document)), _meters(workflow.name, policy)
    if before.keys() == after.keys():
        return
    now = lock_names([policy_lock(workflow.name)])
    spellings = stored_spellings(Workflow, workflow.name)
    for other in Workflow.objects.filter(name__in=spellings).exclude(name=workflow.name):
        shared = _meters(other.name, other.policy)
        before, after = before | shared, after | shared
    if new := [cap for meter, cap in after.items() if meter not in before]:
        for charges in _recount(Attempt.objects.filter(case__workflow__in=spellings), new, now):
            _add(charges)
    if gone := before.keys() - after.keys():
        CapCharge.objects.filter(meter__in=gone).delete()
        CapTotal.objects.filter(meter__in=gone).delete()
        keeping = PendingHashCleanup.objects.filter(kept_for__contains=[KEPT_FOR], folder__case__workflow__in=spellings)
        keeping.update(due_at=now)


def ended(now: datetime) -> QuerySet[CapCharge]:
    return CapCharge.objects.filter(ends_at__lte=now)


@action
def drop_ended_charges() -> int:
    claimed = list(ended(clock.now()).select_for_update(skip_locked=True).values_list("pk", flat=True)[:BATCH])
    _remove(claimed)
    return len(claimed)


def _meters(workflow: str, policy: Policy) -> dict[str, Cap]:
    return {meter_of(workflow, cap): cap for cap in policy.caps}


def _recount(attempts: QuerySet[Attempt], wanted: Sequence[Cap], now: datetime) -> Iterator[list[CapCharge]]:
    """The charges of those of these attempts that are in the caps' windows, a batch at a time."""
    since = now - max(cap.window for cap in wanted)
    writes = attempts.filter(kind=Kind.WRITE, imported=False, dispatched_at__gt=since)
    rows = writes.select_related("case__folder", "revision__record").defer("revision__record__search").iterator(BATCH)
    while batch := list(islice(rows, BATCH)):
        spendings = [spending_of(attempt.case, attempt.revision) for attempt in batch]
        families = families_for(wanted, spendings)
        erased = _erased_subjects(batch)
        charges: list[CapCharge] = []
        for attempt, spending in zip(batch, spendings, strict=True):
            covering = caps.covering(wanted, attempt.revision.action, attempt.kind)
            counters = [counter(cap, spending, families) for cap in covering]
            if attempt.revision.record.destroyed_at:
                kept = erased[attempt.pk]
                counters = [replace(each, keys=kept) if each.cap.per == "subject" else each for each in counters]
            charges += _charges(attempt, counters)
        yield [charge for charge in charges if charge.ends_at > now]


def _erased_subjects(attempts: Sequence[Attempt]) -> dict[UUID, list[list[str]]]:
    """For attempts whose fields are gone, the hash of the subject, if a cap has kept it."""
    erased = [attempt for attempt in attempts if attempt.revision.record.destroyed_at]
    kept = CapCharge.objects.filter(attempt__in=erased, per="subject").values_list("attempt", "key")
    return defaultdict(list, {attempt: [[key]] for attempt, key in kept})


def _charges(attempt: Attempt, counters: Iterable[Counter]) -> Iterator[CapCharge]:
    for meter, each in {each.meter: each for each in counters}.items():
        currency = caps.currency_of(each.cap)
        usage = _usage(attempt, currency)
        for key, *_ in each.keys:
            yield CapCharge(
                attempt_id=attempt.pk,
                meter=meter,
                key=key,
                per=str(each.cap.per),
                currency=currency,
                ends_at=attempt.dispatched_at + each.cap.window,
                amount=usage.amount,
                count=usage.count,
            )


def _usage(attempt: Attempt, currency: str) -> Usage:
    if attempt.status == AttemptStatus.FAILED:
        return Usage()
    approved = attempt.revision.amount, attempt.revision.currency
    return caps.usage_of(currency, (attempt.amount, attempt.currency), approved)


def _add(charges: Sequence[CapCharge]) -> None:
    if charges:
        prepared.send(_ADD, [[getattr(charge, field) for charge in charges] for field in _ADDED_FIELDS])


def _remove(charge_ids: list[UUID]) -> None:
    if charge_ids:
        emptied = [total for total, charges in prepared.rows(_REMOVE, [charge_ids]) if not charges]
        CapTotal.objects.filter(pk__in=emptied).delete()

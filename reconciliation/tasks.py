from datetime import timedelta

from cases.actions import leases, settlement
from core import jobs
from reconciliation.actions import callbacks, connector_tasks, late_failures, planning, postponing, rechecks, sources
from reconciliation.queries.callbacks import erased, matchable, too_old
from reconciliation.queries.connector_tasks import (
    due,
    past_deadline,
    sources_due,
    successes_to_read,
    to_postpone,
    unplanned,
)

jobs.register("reconciliation", work=settlement.mark_lapsed, rows=settlement.lapsed)
jobs.register("reconciliation", work=leases.mark_lapsed, rows=leases.lapsed)
jobs.register("reconciliation", work=callbacks.match_parked, rows=matchable)
jobs.register("reconciliation", work=callbacks.forget_old, rows=too_old)
jobs.register("reconciliation", work=callbacks.forget_erased, rows=lambda now: erased())
jobs.register("reconciliation", work=rechecks.run_batch, rows=lambda now: rechecks.pending())
jobs.register(
    "reconciliation", work=planning.repair, due=lambda now: unplanned(), sweeps=True, min_gap=timedelta(seconds=30)
)
jobs.register("reconciliation", work=connector_tasks.run_some, rows=due, threads=12)
jobs.register("reconciliation", work=postponing.postpone_sends, rows=to_postpone)
jobs.register("reconciliation", work=late_failures.look_at_one, rows=successes_to_read, threads=1)
jobs.register("reconciliation", work=sources.refresh_one, rows=sources_due, threads=2)
jobs.register(
    "reconciliation",
    work=connector_tasks.mark_overdue,
    due=past_deadline,
    sweeps=True,
    min_gap=timedelta(seconds=10),
)

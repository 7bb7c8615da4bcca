from cases.actions import leases, settlement
from core import jobs
from reconciliation.actions import callbacks, errands, sources
from reconciliation.queries.callbacks import matchable, too_old
from reconciliation.queries.errands import backlog, past_deadline, sources_due

jobs.register("reconciliation", work=settlement.mark_lapsed, due=lambda now: settlement.lapsed(now).count())
jobs.register("reconciliation", work=leases.mark_lapsed, due=lambda now: leases.lapsed(now).count())
jobs.register("reconciliation", work=callbacks.match_parked, due=lambda now: matchable(now).count())
jobs.register("reconciliation", work=callbacks.forget_old, due=lambda now: too_old(now).count())
jobs.register("reconciliation", work=errands.run_some, due=backlog)
jobs.register("reconciliation", work=sources.refresh_one, due=lambda now: sources_due(now).count())
jobs.register("reconciliation", work=errands.mark_overdue, due=lambda now: past_deadline(now).count())

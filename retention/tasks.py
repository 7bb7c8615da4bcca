from functools import partial

from core import jobs, outbox
from retention.actions import (
    copies,
    destruction,
    journal_checks,
    propagation,
    request_progress,
    scanning,
    stores,
    tallies,
)
from retention.models import PendingPropagation, TallyChange
from retention.queries import discovery, obstacles, reads
from retention.queries.copies import delivered, unsent
from retention.queries.pauses import expiry_pauses
from retention.rules.stores import PGVECTOR

outbox.register_carrier(PGVECTOR, stores.carry_out)

_register_pausable = partial(jobs.register, "expiry", paused=expiry_pauses)

jobs.register(
    "expiry", work=propagation.spread_dates, rows=lambda now: propagation.pending(PendingPropagation.NEW_DATES)
)
_register_pausable(work=destruction.queue_expired, due=obstacles.expired)
_register_pausable(work=partial(destruction.destroy_batch, routine=True), due=partial(obstacles.backlog, routine=True))
_register_pausable(work=destruction.forget_old_reads, due=reads.expired)
jobs.register(journal_checks.JOB, work=journal_checks.check_batch, rows=lambda now: journal_checks.running())

jobs.register(
    "propagation",
    work=propagation.spread_staleness,
    rows=lambda now: propagation.pending(PendingPropagation.STALE_CHILDREN),
)
jobs.register(
    "propagation", work=partial(destruction.destroy_batch, routine=False), due=partial(obstacles.backlog, routine=False)
)
jobs.register("propagation", work=copies.send_notices, rows=lambda now: unsent())
jobs.register("propagation", work=copies.note_deliveries, rows=lambda now: delivered())
jobs.register("propagation", work=request_progress.advance_requests, rows=lambda now: request_progress.running())

jobs.register("discovery", work=scanning.scan_batch, due=lambda now: discovery.unscanned())
jobs.register("discovery", work=scanning.queue_rehashing, due=lambda now: discovery.under_another_key())
# Nothing waits for this, so it adds nothing to the backlog.
jobs.register("discovery", work=tallies.fold_batch, rows=lambda now: TallyChange.objects.all(), due=lambda now: 0)

from collections.abc import Callable
from datetime import datetime
from functools import partial

from core import jobs
from retention.actions import copies, destroying, erasing, ripples
from retention.actions.reads import forget_old_reads
from retention.models import Ripple
from retention.queries import obstacles, reads
from retention.queries.copies import delivered, unsent
from retention.queries.pauses import expiry_pauses


def _register_pausable(*, work: Callable[[], int], due: Callable[[datetime], int]) -> None:
    """While expiry is paused, this step has nothing due."""
    jobs.register(
        "expiry", work=lambda: 0 if expiry_pauses() else work(), due=lambda now: 0 if expiry_pauses() else due(now)
    )


jobs.register("expiry", work=ripples.spread_dates, due=lambda now: ripples.pending(Ripple.NEW_DATES).count())
_register_pausable(work=destroying.sentence_expired, due=lambda now: obstacles.expired(now).count())
_register_pausable(work=partial(destroying.destroy_batch, routine=True), due=partial(obstacles.backlog, routine=True))
_register_pausable(work=forget_old_reads, due=lambda now: reads.expired(now).count())

jobs.register(
    "propagation", work=ripples.spread_staleness, due=lambda now: ripples.pending(Ripple.STALE_CHILDREN).count()
)
jobs.register(
    "propagation", work=partial(destroying.destroy_batch, routine=False), due=partial(obstacles.backlog, routine=False)
)
jobs.register("propagation", work=copies.send_notices, due=lambda now: unsent().count())
jobs.register("propagation", work=copies.note_deliveries, due=lambda now: delivered().count())
jobs.register("propagation", work=erasing.advance_requests, due=lambda now: erasing.running().count())

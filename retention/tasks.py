from functools import partial

from core import jobs
from retention.actions import destroying, erasing, ripples
from retention.models import Ripple
from retention.queries import obstacles

jobs.register("expiry", work=ripples.spread_dates, due=lambda now: ripples.pending(Ripple.NEW_DATES).count())
jobs.register("expiry", work=destroying.sentence_expired, due=lambda now: obstacles.expired(now).count())
jobs.register(
    "expiry", work=partial(destroying.destroy_batch, routine=True), due=partial(obstacles.backlog, routine=True)
)

jobs.register(
    "propagation", work=ripples.spread_staleness, due=lambda now: ripples.pending(Ripple.STALE_CHILDREN).count()
)
jobs.register(
    "propagation", work=partial(destroying.destroy_batch, routine=False), due=partial(obstacles.backlog, routine=False)
)
jobs.register("propagation", work=erasing.advance_requests, due=lambda now: erasing.running().count())

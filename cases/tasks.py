from cases.actions import escalations, resting, sweeping
from cases.queries.resting import idle_threads
from core import jobs

jobs.register("propagation", work=sweeping.sweep_batch, due=lambda now: sweeping.due(now).count())
jobs.register("escalation", work=escalations.escalate_batch, due=escalations.backlog)
jobs.register("escalation", work=resting.close_batch, due=lambda now: idle_threads(now).count())

from cases.actions import escalations, sweeping
from core import jobs

jobs.register("propagation", work=sweeping.sweep_batch, due=lambda now: sweeping.due(now).count())
jobs.register("escalation", work=escalations.escalate_batch, due=escalations.backlog)

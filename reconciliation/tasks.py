from cases.actions import leases, settlement
from core import jobs

jobs.register("reconciliation", work=settlement.mark_lapsed, due=lambda now: settlement.lapsed(now).count())
jobs.register("reconciliation", work=leases.mark_lapsed, due=lambda now: leases.lapsed(now).count())

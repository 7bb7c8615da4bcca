from casekeep.dashboard.metrics.alerts import checking, report
from casekeep.dashboard.metrics.totals import keeping
from core import jobs

jobs.register("totals", work=keeping.work_batch, rows=keeping.due)
jobs.register("metrics", work=checking.check_one, due=lambda now: checking.due(now).count())
jobs.register("metrics", work=report.send_one, due=lambda now: report.due(now).count())

from casekeep.dashboard.metrics.alerts import checking, report
from casekeep.dashboard.metrics.totals import keeping
from core import jobs

jobs.register("totals", work=keeping.work_batch, rows=keeping.due)
jobs.register("totals", work=keeping.work_items_batch, rows=keeping.changed_items)
jobs.register("metrics", work=checking.check_one, due=checking.due)
jobs.register("metrics", work=report.send_one, due=report.due)

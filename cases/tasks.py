from cases.actions import caps, escalations, follow_ups, hash_cleanup, todos
from core import jobs

jobs.register("propagation", work=caps.drop_ended_charges, rows=caps.ended)
jobs.register("propagation", work=hash_cleanup.clean_up_batch, rows=hash_cleanup.due)
jobs.register("escalation", work=escalations.escalate_batch, due=escalations.backlog, sweeps=True)
jobs.register("inbox", work=todos.work_batch, rows=todos.backlog)
jobs.register("inbox", work=follow_ups.work_batch, rows=follow_ups.due)

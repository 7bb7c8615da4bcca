from casekeep.integrations.graphs import idle
from cases.queries.idle import idle_threads
from core import jobs

jobs.register("escalation", work=idle.close_batch, due=idle_threads, sweeps=True)

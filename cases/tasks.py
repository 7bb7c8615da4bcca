from cases.actions import sweeping
from core import jobs

jobs.register("propagation", work=sweeping.sweep_batch, due=lambda now: sweeping.due(now).count())

from casekeep.metrics import snapshots
from core import jobs

jobs.register("metrics", work=snapshots.refresh_one, due=lambda now: snapshots.due(now).count())

from core import jobs, outbox
from core.api import idempotency

jobs.register("expiry", work=idempotency.forget_old, due=lambda now: idempotency.old(now).count())
jobs.register("propagation", work=outbox.post_one, due=lambda now: outbox.due(now).count())
jobs.register("notices", work=outbox.purge_batch, due=lambda now: outbox.spent(now).count())

from core import jobs
from core.api import idempotency

jobs.register("expiry", work=idempotency.forget_old, due=lambda now: idempotency.old(now).count())

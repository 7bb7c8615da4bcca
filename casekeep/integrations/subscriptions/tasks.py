from casekeep.integrations.subscriptions import following
from casekeep.integrations.subscriptions.models import Subscription
from core import jobs

jobs.register(
    "propagation",
    work=following.queue_batch,
    rows=lambda now: Subscription.objects.all(),
    due=lambda now: len(following.due()),
)
jobs.register_purge("notices", following.delivered)

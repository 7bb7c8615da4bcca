from core import clock
from core.transactions import action
from retention.actions.destroying import BATCH
from retention.models import Read
from retention.queries import reads


@action
def forget_old_reads() -> int:
    old = reads.expired(clock.now()).select_for_update(skip_locked=True)
    return Read.objects.filter(pk__in=list(old.values_list("pk", flat=True)[:BATCH])).delete()[0]

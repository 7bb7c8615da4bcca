from casekeep.notices import mailing, purging, raising
from core import jobs

jobs.register("notices", work=purging.purge_batch, due=lambda now: purging.old(now).count())
jobs.register("notices", work=raising.raise_batch, due=raising.backlog)
jobs.register("notices", work=mailing.mail_batch, due=lambda now: mailing.due(now).count())

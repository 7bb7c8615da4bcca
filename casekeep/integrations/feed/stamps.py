"""A case's stamp changes when its blockers may have changed with no event of its own: by time, policy or a source.

It costs a small part of running the gate, so a waiting agent compares stamps and seldom has to read its outcome.
"""

import hashlib
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Attempt, Case
from cases.queries.sources import sources_of
from cases.rules.vocabulary import UNSETTLED
from core import journal
from core.db import prepared

# It changes this often in any case, should something have been missed.
MAX_SECONDS = 300
# And this often while there is no telling when the case will next change.
UNSURE_SECONDS = 20

# The `inbox` job rewrites a case's gate check after whatever may bear on it, with the next time that will.
_GATE_CHECK = """
SELECT checked.xmin::text, checked.due_at > %(now)s AND own.news_from IS NULL,
       (SELECT length FROM core_stream WHERE id = %(administration)s)
FROM core_stream own LEFT JOIN cases_gatecheck checked ON checked.case_id = own.id
WHERE own.id = %(case)s
"""


def stamp_of(case: Case, now: datetime) -> str:
    found = prepared.rows(_GATE_CHECK, {"case": case.pk, "now": now, "administration": journal.ADMINISTRATION})
    is_sure = any(is_current for _, is_current, _ in found) and not _unsettled_attempt(case.pk)
    # Each case has its own offset, so that their agents do not all read at once.
    period = (int(now.timestamp()) + case.pk.int) // (MAX_SECONDS if is_sure else UNSURE_SECONDS)
    sources = sources_of(case)
    freshness = [each.freshness(now) for each in sources.citations]
    return hashlib.sha256(repr((found, period, freshness, sources.target_generation)).encode()).hexdigest()[:16]


@prepared.Query
def _unsettled_attempt(case_id: UUID) -> QuerySet[Attempt, Any]:
    return Attempt.objects.filter(case=case_id, status__in=UNSETTLED).values_list("pk")[:1]

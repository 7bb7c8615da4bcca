"""A mark stands for exactly the events that were committed at one moment.

Neither identifiers nor transactions are numbered in the order of their commits. So a mark names the highest transaction
in the journal, and those below it that were still running. Their events come after the mark, whenever they commit, and
a long transaction holds up no other.
"""

from typing import NamedTuple

from django.db.models import Q

from core import journal
from core.db import prepared

# A row's xmin changes whenever its table is loaded again, by any tool.
_FINGERPRINT = "left(encode(sha256(hash || xmin::text::bytea), 'hex'), 16)"
_NEWEST = f"""
    SELECT id, {_FINGERPRINT}, transaction,
           ARRAY(SELECT pg_snapshot_xip(pg_current_snapshot())::text::bigint),
           transaction >= pg_snapshot_xmax(pg_current_snapshot())::text::bigint
    FROM core_event ORDER BY transaction DESC, id DESC LIMIT 1
"""


class Mark(NamedTuple):
    event: int
    fingerprint: str
    transaction: int
    running: list[int]

    def before(self) -> Q:
        return Q(transaction__lte=self.transaction) & ~Q(transaction__in=self.running)

    def after(self) -> Q:
        return Q(transaction__gt=self.transaction) | Q(transaction__in=self.running)

    def includes(self, transaction: int) -> bool:
        return transaction <= self.transaction and transaction not in self.running

    def is_valid(self) -> bool:
        """Whether the journal is still the one that was marked. After a restore, its numbers may mean other things."""
        if self == BEGINNING:
            return True
        found = prepared.rows(f"SELECT {_FINGERPRINT} FROM core_event WHERE id = %s", [self.event])
        return found == [(self.fingerprint,)]


BEGINNING = Mark(0, "", 0, [])


def now() -> Mark:
    mark, from_another_server = _newest()
    if from_another_server:
        journal.renumber_transactions()
        mark, _ = _newest()
    return mark


def _newest() -> tuple[Mark, bool]:
    """One statement, so that the snapshot is the one in which this event is the newest."""
    if not (found := prepared.rows(_NEWEST)):
        return BEGINNING, False
    event, fingerprint, transaction, running, ahead = found[0]
    return Mark(event, fingerprint, transaction, [each for each in running if each < transaction]), ahead

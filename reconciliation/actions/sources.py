"""Reading the current versions of open cases' sources, so that the gate sees a change made during a pause."""

from datetime import datetime, timedelta

from django.db.models import Q

from cases.actions.sources import declare_version, mark_unanswered
from cases.models import Case
from core.db import clock
from core.db.transactions import action
from reconciliation.actions import calls
from reconciliation.connectors.base import CannotTell
from reconciliation.models import Connection
from reconciliation.queries.connector_tasks import sources_due
from reconciliation.queries.sources import readable_sources
from reconciliation.rules import pacing
from retention.queries.changes import restriction_on

BUSY_RETRY_DELAY = timedelta(seconds=2)
READ_TIMEOUT = timedelta(minutes=2)


def refresh_one() -> int:
    case = _claim()
    if case is None:
        return 0
    to_read = readable_sources(case)
    planned = Case.objects.filter(pk=case.pk, sources_due_at=case.sources_due_at)
    if not to_read or restriction_on(case.folder.subjects).restricted:
        planned.update(sources_due_at=None)
    elif waits := [wait for uri, connection in to_read.items() if (wait := _read(uri, connection))]:
        planned.update(sources_due_at=min(waits))
    return 1


@action
def _claim() -> Case | None:
    """Claim one case, by setting its next `sources_due_at`. If this executor dies, that read still happens."""
    now = clock.now()
    case = sources_due(now).select_for_update(no_key=True, skip_locked=True).order_by("sources_due_at").first()
    if case:
        case.sources_due_at = now + pacing.next_source_read(idle=now - case.active_at)
        case.save(update_fields=["sources_due_at"])
    return case


def _read(uri: str, connection: Connection) -> datetime | None:
    """Read one source, or return when to try again if the destination is busy. It gets one such read at a time."""
    now, row = clock.now(), Connection.objects.filter(pk=connection.pk)
    connection = row.first() or connection
    if waits := [until for until in (connection.retry_at, connection.backoff_until) if until and until > now]:
        return max(waits)
    idle = Q(reading_sources_until=None) | Q(reading_sources_until__lte=now)
    if not row.filter(idle).update(reading_sources_until=now + READ_TIMEOUT):
        return now + BUSY_RETRY_DELAY
    try:
        version = calls.call_and_record(connection, lambda connector: connector.read_source(uri))
        declare_version(uri=uri, version=version, by=None, read_from=connection.pk, as_of=now)
    except CannotTell:
        # The connection's health says why, and the source ages as if nobody had read it.
        mark_unanswered([uri], as_of=now)
    finally:
        row.update(reading_sources_until=None)
    return None

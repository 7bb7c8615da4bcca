"""Reading the current versions of open cases' sources, so that the gate sees a change made during a pause."""

from datetime import datetime, timedelta

from django.db.models import Q

from cases.actions.sources import declare_version
from cases.models import Case
from cases.queries.sources import sources_of
from core import clock
from core.transactions import action
from reconciliation.actions import calls
from reconciliation.connectors.base import CannotTell
from reconciliation.models import Connection
from reconciliation.queries.errands import sources_due
from reconciliation.rules import pacing
from retention.queries.changes import seal_on

SOON = timedelta(seconds=2)
LONGEST_READ = timedelta(minutes=2)


def refresh_one() -> int:
    case = _claim()
    if case is None:
        return 0
    sources = sources_of(case)
    uris = {citation.cited.uri for citation in sources.citations} | set(filter(None, [sources.target_uri]))
    readers = sorted(Connection.objects.exclude(source_prefix=""), key=lambda each: -len(each.source_prefix))
    found = {uri: next((each for each in readers if uri.startswith(each.source_prefix)), None) for uri in sorted(uris)}
    to_read = {uri: connection for uri, connection in found.items() if connection}
    planned = Case.objects.filter(pk=case.pk, sources_due_at=case.sources_due_at)
    if not to_read or seal_on(case.folder.subjects).restricted:
        planned.update(sources_due_at=None)
    elif waits := [wait for uri, connection in to_read.items() if (wait := _read(uri, connection))]:
        planned.update(sources_due_at=min(waits))
    return 1


@action
def _claim() -> Case | None:
    """Setting its next turn is the claim: if this executor dies, that turn still comes."""
    now = clock.now()
    case = sources_due(now).select_for_update(no_key=True, skip_locked=True).order_by("sources_due_at").first()
    if case:
        case.sources_due_at = now + pacing.next_source_read(idle=now - case.active_at)
        case.save(update_fields=["sources_due_at"])
    return case


def _read(uri: str, connection: Connection) -> datetime | None:
    """When to come back, if the destination cannot be asked now. It gets one such read at a time."""
    now, row = clock.now(), Connection.objects.filter(pk=connection.pk)
    connection = row.first() or connection
    if waits := [until for until in (connection.retry_at, connection.resting_until) if until and until > now]:
        return max(waits)
    idle = Q(reading_sources_until=None) | Q(reading_sources_until__lte=now)
    if not row.filter(idle).update(reading_sources_until=now + LONGEST_READ):
        return now + SOON
    try:
        version = calls.ask(connection, lambda connector: connector.read_source(uri))
        declare_version(uri=uri, version=version, by=None, as_of=now)
    except CannotTell:
        # The connection's health says why, and the source ages as if nobody had read it.
        pass
    finally:
        row.update(reading_sources_until=None)
    return None

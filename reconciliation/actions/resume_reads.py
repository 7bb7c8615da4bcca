"""Reading a case's sources while a resume waits, for a bounded time. What is not read in it is marked unconfirmed."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta
from functools import partial

from django.db import connections

from cases.actions.sources import declare_version, mark_unanswered
from cases.models import Case
from cases.queries.sources import known_sources
from core.db import clock
from reconciliation.actions import calls
from reconciliation.connectors.base import CannotTell
from reconciliation.models import Connection
from reconciliation.queries.sources import readable_sources
from retention.queries.changes import restriction_on

# A look this recent is not repeated, so that a burst of resumes makes one.
RECENT = timedelta(seconds=1)
TIMEOUT_SECONDS = 3.0
MAX_READS = 50
READS_AT_ONCE_PER_DESTINATION = 4


def plan_reads(case: Case, now: datetime) -> Callable[[], None] | None:
    """The call that reads those of the case's sources that are due, the longest unconfirmed first."""
    readable = readable_sources(case)
    confirmed = {uri: each.confirmed_at for uri, each in known_sources(set(readable)).items() if each.generation}
    due = [uri for uri in readable if uri not in confirmed or now - confirmed[uri] > RECENT]
    if not due or restriction_on(case.folder.subjects).restricted:
        return None
    due.sort(key=lambda uri: (uri in confirmed, confirmed.get(uri, now)))
    return partial(_read_all, {uri: readable[uri] for uri in due})


def _read_all(sources: dict[str, Connection]) -> None:
    began_at = clock.now()
    callable_now = [(uri, each) for uri, each in sources.items() if not _is_paused(each, began_at)]
    answers = _answers_in_time(dict(callable_now[:MAX_READS]))
    errors: dict[Connection, CannotTell] = {}
    unanswered = set(sources)
    for uri, answer in answers.items():
        try:
            declare_version(uri=uri, version=answer.result(), by=None, read_from=sources[uri].pk, as_of=began_at)
            unanswered.remove(uri)
        except CannotTell as error:
            if sources[uri] not in errors or error.retry_after:
                errors[sources[uri]] = error
    # Being slower than a resume will wait is not a fault: the job's read has the connector's whole timeout.
    for connection in {sources[uri] for uri in answers}:
        if connection in errors:
            calls.record_error(connection, errors[connection])
        else:
            calls.record_read(connection, None)
    if unanswered:
        mark_unanswered(unanswered, as_of=began_at)


def _is_paused(connection: Connection, now: datetime) -> bool:
    return any(until and until > now for until in (connection.retry_at, connection.backoff_until))


def _answers_in_time(sources: dict[str, Connection]) -> dict[str, Future[str]]:
    """Each destination has its own threads, so a slow one delays no other. A late read ends at its own timeout."""
    pools = {each: ThreadPoolExecutor(READS_AT_ONCE_PER_DESTINATION, "source") for each in set(sources.values())}
    reads = {uri: pools[connection].submit(_read, uri, connection) for uri, connection in sources.items()}
    done, _ = wait(reads.values(), timeout=TIMEOUT_SECONDS)
    for pool in pools.values():
        pool.shutdown(wait=False, cancel_futures=True)
    return {uri: read for uri, read in reads.items() if read in done}


def _read(uri: str, connection: Connection) -> str:
    try:
        return calls.call(connection, lambda connector: connector.read_source(uri))[0]
    finally:
        # Decrypting the settings may have read the site's keys, on a connection of this thread's.
        connections.close_all()

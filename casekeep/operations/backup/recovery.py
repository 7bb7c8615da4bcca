"""Noticing that the database has been put back in time, and making it safe before anything uses it."""

import logging
from weakref import WeakSet

from django.db import InterfaceError, OperationalError, ProgrammingError, connection
from django.http import HttpRequest, HttpResponseBase

from casekeep.operations import database
from casekeep.operations.backup import ledger_check, restoring
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.monitoring.middleware import PROBES
from cases.actions import dispatch_mark
from core import ledger
from core.api.problems import problem_response
from core.errors import Unavailable
from core.web.middleware import View
from core.web.pages import unavailable_page

logger = logging.getLogger(__name__)
_checked: WeakSet[object] = WeakSet()


def catch_up() -> int:
    """If the database is behind its ledger, replay that, void approvals and leases, and freeze. Return 1 if so."""
    # A replay must commit by itself, and not with work that may yet be rolled back.
    if connection.in_atomic_block or not ledger_check.database_is_behind():
        return 0
    with database.schema_lock():
        # Another process may have done it meanwhile.
        if not ledger_check.database_is_behind():
            return 0
        done = restoring.finish()
    logger.warning("The database was behind its ledger, which has now been replayed. Dispatch and expiry are frozen.")
    for note in done.notes:
        logger.warning(note)
    return 1


def catch_up_if_reconnected() -> None:
    """Run `catch_up` once for each new connection. That is enough, since a recovery ends every connection."""
    connection.close_if_health_check_failed()
    if connection.connection in _checked:
        return
    if ledger.path().exists() or dispatch_mark.path().exists():
        connection.ensure_connection()
        if connection.connection not in _checked:
            catch_up()
    if connection.connection is not None:
        _checked.add(connection.connection)


def catch_up_first(get_response: View) -> View:
    """Middleware that serves no request from a database that is behind its ledger."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        try:
            if request.path not in PROBES:
                catch_up_if_reconnected()
        except (CannotRun, Unavailable, OSError, OperationalError, InterfaceError, ProgrammingError) as error:
            logger.error("The database could not be compared with its ledger: %s", error)
            return _unavailable(request)
        return get_response(request)

    return middleware


def _unavailable(request: HttpRequest) -> HttpResponseBase:
    if request.path.startswith(("/api/", "/mcp", "/callbacks/")):
        return problem_response(Unavailable("The database is not available. Try again shortly.", retry_after=2))
    return unavailable_page()

"""Django's PostgreSQL backend, made to work behind a pooler, and to give up on a peer that is frozen or cut off.

A frozen server keeps its connections open, so a statement would wait for good. A limit on statements would also end
those that are only slow. So after a long silence we try a second connection, which a busy server still answers.
"""

import select
import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper
from psycopg.errors import ConnectionTimeout, DiskFull
from psycopg.pq import TransactionStatus

from core.db.postgres.pipeline import PipelinedConnection

T = TypeVar("T")

CONNECT_TIMEOUT, SILENCE_SECONDS = 10, 3
# For how long a server that did not answer is taken to be down. Requests that had queued are refused meanwhile.
PAUSE_SECONDS = 2
# For how long an answer shows that the server's machine is still there.
FRESH_SECONDS = 1
# A connection to a machine that was lost stays open, even once another answers at its address.
KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
# A machine that is cut off keeps its transaction's locks until the server ends its connection: by default, for hours.
SERVER_TIMEOUTS = {"tcp_keepalives_idle": "10s", "tcp_keepalives_interval": "5s", "tcp_user_timeout": "20s"}
_SET_UNLESS_CONFIGURED = """
SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) wanted (name, value)
JOIN pg_settings USING (name) WHERE source = 'default'
"""
_STARTED_AT = "extract(epoch FROM pg_postmaster_start_time())"


class ServerHealth:
    """What this process knows of the server, whichever thread found it out."""

    unresponsive_at = disk_full_at = float("-inf")

    @classmethod
    def require_responsive(cls) -> None:
        if time.monotonic() - cls.unresponsive_at < PAUSE_SECONDS:
            raise ConnectionTimeout("the server has stopped answering")

    @classmethod
    def is_unresponsive(cls, parameters: dict[str, Any]) -> bool:
        try:
            if time.monotonic() - cls.unresponsive_at >= PAUSE_SECONDS:
                psycopg.connect(**parameters).close()
                return False
        except ConnectionTimeout:
            cls.unresponsive_at = time.monotonic()
        except psycopg.OperationalError:
            return False  # A refusal, as for too many clients, is an answer.
        return True


class WatchedConnection(PipelinedConnection):
    parameters: dict[str, Any]
    _answered_at = float("-inf")

    def is_fresh(self) -> bool:
        """Whether the server answered just now, and has said nothing since. One that hangs up says something."""
        has_failed = self.closed or self.pgconn.transaction_status == TransactionStatus.INERROR
        if has_failed or time.monotonic() - self._answered_at > FRESH_SECONDS:
            return False
        unread = select.poll()
        unread.register(self.fileno(), select.POLLIN)
        return not unread.poll(0)

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().wait(self._watched(gen), *args, **kwargs)
        except DiskFull:
            ServerHealth.disk_full_at = time.monotonic()
            raise

    def _watched(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes an exchange when its socket is ready, and with nothing several times a second if not."""
        silent_since = None
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    silent_since = None
                elif silent_since is None:
                    silent_since = time.monotonic()
                elif time.monotonic() - silent_since > SILENCE_SECONDS:
                    self._require_responsive()
                    silent_since = None
                wanted = exchange.send(ready)
        except StopIteration as end:
            self._answered_at = time.monotonic()
            result: T = end.value
            return result

    def _require_responsive(self) -> None:
        if ServerHealth.is_unresponsive(self.parameters):
            self.close()
            raise ConnectionTimeout("the server has stopped answering")


class DatabaseWrapper(base.DatabaseWrapper):
    # Behind a pooler, each transaction may get another session, even on another server.
    is_pooled = False
    _server_started_at: object = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> WatchedConnection:
        parameters = {"connect_timeout": CONNECT_TIMEOUT, **KEEPALIVES, **conn_params}
        ServerHealth.require_responsive()
        try:
            connection: WatchedConnection = super().get_new_connection(parameters)
        except ConnectionTimeout:
            ServerHealth.unresponsive_at = time.monotonic()
            raise
        # Django has no setting for the class.
        connection.__class__, connection.parameters = WatchedConnection, parameters
        connection.start_pipeline()
        return connection

    def _savepoint(self, sid: str) -> None:
        self._mark(self.ops.savepoint_create_sql(sid))

    def _savepoint_commit(self, sid: str) -> None:
        self._mark(self.ops.savepoint_commit_sql(sid))

    def _mark(self, sql: str) -> None:
        self.ensure_connection()
        self.validate_no_broken_transaction()
        with self.wrap_database_errors:
            self.connection.mark(sql)

    def _savepoint_rollback(self, sid: str) -> None:
        self.connection.discard_writes()
        super()._savepoint_rollback(sid)  # type: ignore[misc]

    def init_connection_state(self) -> None:
        super().init_connection_state()
        with self.wrap_database_errors:
            pid, self._server_started_at = self.connection.execute(f"SELECT pg_backend_pid(), {_STARTED_AT}").fetchone()
            # A pooler reports a made-up process ID. It would pass a session's settings on to other clients.
            self.is_pooled = pid != self.connection.info.backend_pid
            if self.is_pooled:
                return
            # These are set before any transaction, since a rollback would undo them.
            self.connection.execute(_SET_UNLESS_CONFIGURED, [list(SERVER_TIMEOUTS), list(SERVER_TIMEOUTS.values())])
            if settings.PREPARE_STATEMENTS:
                # Left to choose, PostgreSQL plans a prepared statement that takes an array anew each time.
                self.connection.execute("SET plan_cache_mode = force_generic_plan")

    def is_usable(self) -> bool:
        """A pooler keeps a connection through a failover. Ending it has the new server compared with the ledger."""
        if self.connection is None:
            return False
        if not self.is_pooled:
            return (not self.errors_occurred and self.connection.is_fresh()) or super().is_usable()
        try:
            return bool(self.connection.execute(f"SELECT {_STARTED_AT}").fetchone() == (self._server_started_at,))
        except psycopg.Error:
            return False

    def chunked_cursor(self) -> CursorWrapper:
        """Outside a transaction, a cursor on the server belongs to the session, so a pooler's rows come all at once."""
        return self.cursor() if self.get_autocommit() and self.is_pooled else super().chunked_cursor()

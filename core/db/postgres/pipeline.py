"""Sending several statements in one round trip, through libpq's pipeline mode.

A statement whose result nobody needs yet waits in a queue, and goes ahead of whatever next uses the connection. The
server runs each in turn, with a snapshot of its own, as if they had come one by one. Only an error is raised later.
"""

from collections.abc import Generator, Sequence
from itertools import count
from typing import Any, NamedTuple

import psycopg
from psycopg import errors, generators
from psycopg.pq import ExecStatus, Format, PipelineStatus, TransactionStatus
from psycopg.pq.abc import PGresult

MAX_PREPARED = 300
# A queue that has this many statements, or bytes of values, is sent.
MAX_QUEUED, MAX_QUEUED_BYTES = 32, 64 * 1024

_SOUND = TransactionStatus.IDLE, TransactionStatus.INTRANS
_numbers = count()


class Command(NamedTuple):
    """A statement and its values, as they go to the server."""

    sql: bytes
    values: Sequence[Any] | None = None
    types: tuple[int, ...] = ()
    formats: Sequence[Format] | None = None
    # Whether the server should keep its plan.
    prepare: bool = False
    # Where to put its result, if it is queued and that is wanted.
    results: list[PGresult] | None = None
    # Whether it only sets or releases a savepoint.
    is_mark: bool = False


class PipelinedConnection(psycopg.Connection[Any]):
    def start_pipeline(self) -> None:
        """Stands in for `__init__`, since Django makes the connection and its class is set afterwards."""
        self._queue: list[Command] = []
        self._queued_bytes = 0
        self._names: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        # For `core.db.prepared`, whose adapters last as long as the connection.
        self.statements: dict[str, Any] = {}

    def send_later(self, command: Command) -> None:
        """Queue a command until the transaction next needs the server. Outside a transaction, it is sent now."""
        self._queue.append(command)
        self._queued_bytes += sum(map(len, filter(None, command.values or ())))
        if self.autocommit or len(self._queue) >= MAX_QUEUED or self._queued_bytes >= MAX_QUEUED_BYTES:
            self._flush()

    def send_now(self, command: Command) -> None:
        self._queue.append(command)
        self._flush()

    def mark(self, sql: str) -> None:
        """Set or release a savepoint. It is queued unless something before it may fail, which must do so here."""
        may_fail = self.pgconn.transaction_status not in _SOUND or not all(each.is_mark for each in self._queue)
        (self.send_now if may_fail else self.send_later)(Command(sql.encode(), is_mark=True))

    def discard_writes(self) -> None:
        """For a rollback to a savepoint. Setting one sends the queued writes, so these all came after the last."""
        self._queue, self._queued_bytes = [each for each in self._queue if each.is_mark], 0

    def _discard_queue(self) -> None:
        self._queue, self._queued_bytes = [], 0

    def send_queue(self) -> None:
        if self._queue:
            self._flush()

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        """Everything that psycopg says to the server passes through here, so nothing overtakes the queue."""
        self.send_queue()
        return super().wait(gen, *args, **kwargs)

    def commit(self) -> None:
        if self.pgconn.transaction_status == TransactionStatus.INERROR:
            # The server would roll back and say nothing.
            raise errors.InFailedSqlTransaction("a statement of this transaction failed, so it cannot be committed")
        if self._queue:
            self.send_now(Command(b"COMMIT"))
        else:
            super().commit()

    def rollback(self) -> None:
        self._discard_queue()
        super().rollback()

    def _flush(self) -> None:
        commands = self._queue
        self._discard_queue()
        self._check_connection_ok()
        if len(self._names) >= MAX_PREPARED:
            self._names.clear()
            commands.insert(0, Command(b"DEALLOCATE ALL"))
        if not self.autocommit and self.pgconn.transaction_status == TransactionStatus.IDLE:
            commands.insert(0, Command(self._get_tx_start_command()))
        try:
            self.wait(self._exchange(commands))
        except (errors.FeatureNotSupported, errors.InvalidSqlStatementName):
            # A migration has changed what a statement returns, or the server no longer has it.
            self._names.clear()
            raise
        finally:
            if self.pgconn.pipeline_status != PipelineStatus.OFF:
                # It was cut short, so the next reply could be taken for another statement's.
                self.close()

    def _exchange(self, commands: list[Command]) -> Generator[Any, Any, None]:
        pgconn = self.pgconn
        pgconn.enter_pipeline_mode()
        newly_prepared = list(map(self._write, commands))
        pgconn.pipeline_sync()
        yield from generators.send(pgconn)
        failure = None
        for command, is_new in zip(commands, newly_prepared, strict=True):
            for is_preparation in (True, False) if is_new else (False,):
                result = (yield from generators.fetch_many(pgconn))[0]
                if result.status == ExecStatus.FATAL_ERROR and failure is None:
                    failure = errors.error_from_result(result, encoding=self.info.encoding)
                    if self.closed:
                        raise failure
                if is_preparation and failure:
                    del self._names[command.sql, command.types]
            if command.results is not None and not failure:
                command.results.append(result)
        # Outside a transaction the server commits at the sync, and that can fail too.
        while (result := (yield from generators.fetch_many(pgconn))[0]).status != ExecStatus.PIPELINE_SYNC:
            failure = failure or errors.error_from_result(result, encoding=self.info.encoding)
            if self.closed:
                raise failure
        pgconn.exit_pipeline_mode()
        if failure:
            raise failure

    def _write(self, command: Command) -> bool:
        """Returns whether it had to be prepared, which has a reply of its own."""
        sql, values, types, formats = command[:4]
        if not command.prepare:
            self.pgconn.send_query_params(sql, values, types, formats, Format.BINARY)
            return False
        if is_new := (key := (sql, types)) not in self._names:
            self._names[key] = b"casekeep_%d" % next(_numbers)
            self.pgconn.send_prepare(self._names[key], sql, types)
        self.pgconn.send_query_prepared(self._names[key], values, formats, Format.BINARY)
        return is_new

"""Finding, deleting and flagging records' embeddings in a pgvector table, within a time limit."""

import os
import socket
import ssl
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any
from uuid import UUID

import psycopg
from psycopg import errors
from psycopg.sql import SQL, Composable, Identifier, Literal

from core import outbound
from retention.rules.stores import PgvectorSettings, StoreError, Trouble

Connection = psycopg.Connection[tuple[Any, ...]]

# For each address, so that one which never answers leaves time for the next.
CONNECT_SECONDS = 4

_VECTOR_TYPES = {"vector", "halfvec", "sparsevec", "_vector", "_halfvec", "bit"}
# How a column of each type matches a list of identifiers. A leading underscore names an array.
_MATCHES = {
    "uuid": "{column} = ANY({ids}::uuid[])",
    "_uuid": "{column} && {ids}::uuid[]",
    "text": "{column} = ANY({ids}::text[])",
    "_text": "{column} && {ids}::text[]",
    "varchar": "{column} = ANY({ids}::text[])",
    "_varchar": "{column} && {ids}::varchar[]",
    "bpchar": "{column} = ANY({ids}::bpchar[])",
    "json": "({column}::jsonb -> {key}) ?| {ids}::text[]",
    "jsonb": "({column} -> {key}) ?| {ids}::text[]",
}
_COLUMNS = """
    SELECT attname, typname FROM pg_attribute
    JOIN pg_class ON pg_class.oid = attrelid JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = to_regclass(%s) AND relkind IN ('r', 'p') AND attnum > 0 AND NOT attisdropped
"""
_TROUBLES: dict[type[psycopg.Error], Trouble] = {
    errors.InsufficientPrivilege: Trouble.NOT_ALLOWED,
    errors.ReadOnlySqlTransaction: Trouble.READ_ONLY,
    errors.ForeignKeyViolation: Trouble.REFERENCED,
    errors.QueryCanceled: Trouble.TOO_SLOW,
    errors.LockNotAvailable: Trouble.TOO_SLOW,
}


class Table:
    """A table that has been checked against its settings. Each statement commits by itself."""

    def __init__(self, connection: Connection, settings: PgvectorSettings, deadline: float) -> None:
        self._connection, self._settings, self._deadline = connection, settings, deadline
        self._name = Identifier(*settings.table.split(".", 1))
        types: dict[str, str] = dict(connection.execute(_COLUMNS, [self._name.as_string(connection)]).fetchall())
        if not types:
            raise StoreError(Trouble.NO_TABLE)
        if _VECTOR_TYPES.isdisjoint(types.values()):
            raise StoreError(Trouble.NO_VECTORS)
        if types.get(settings.column, "") not in _MATCHES:
            raise StoreError(Trouble.NO_COLUMN)
        self._match = _MATCHES[types[settings.column]]
        if ("{key}" in self._match) != bool(settings.key):
            raise StoreError(Trouble.WRONG_KEY)
        if settings.restricted_column and types.get(settings.restricted_column) != "bool":
            raise StoreError(Trouble.NO_FLAG)

    def check_rights(self) -> None:
        """Run each kind of statement, on no rows."""
        self.delete([])
        if self._settings.restricted_column:
            self.flag([], restricted=True)

    def holds_any(self, records: Collection[UUID]) -> bool:
        return self._exists(self._rows_of(records))

    def delete(self, records: Collection[UUID]) -> None:
        self._change(SQL("DELETE FROM {}").format(self._name), self._rows_of(records))

    def flag(self, records: Collection[UUID], *, restricted: bool) -> None:
        assert self._settings.restricted_column
        column = Identifier(self._settings.restricted_column)
        rows = SQL("{} AND {} IS DISTINCT FROM {}").format(self._rows_of(records), column, restricted)
        self._change(SQL("UPDATE {} SET {} = {}").format(self._name, column, restricted), rows)

    def _change(self, statement: Composable, rows: Composable) -> None:
        self._run(SQL("{} WHERE {}").format(statement, rows))
        # Read back after the commit: a trigger can swallow a change and still report success.
        if self._exists(rows):
            raise StoreError(Trouble.NOT_CHANGED)

    def _exists(self, rows: Composable) -> bool:
        return self._run(SQL("SELECT FROM {} WHERE {} LIMIT 1").format(self._name, rows)) > 0

    def _rows_of(self, records: Collection[UUID]) -> Composable:
        if not records:
            return SQL("false")
        ids = [text for record in records for plain in (str(record), record.hex) for text in (plain, plain.upper())]
        column, key = Identifier(self._settings.column), Literal(self._settings.key)
        return SQL(self._match).format(column=column, key=key, ids=Literal(ids))

    def _run(self, statement: Composable) -> int:
        milliseconds = max(1, int((self._deadline - time.monotonic()) * 1000))
        # Set for one transaction, so that it works through a pooler. With `row_security` off, a policy that would hide
        # rows from the deletion and from the reading back raises an error instead.
        limits = SQL("SET LOCAL row_security = off; SET LOCAL statement_timeout = {}").format(milliseconds)
        with self._connection.transaction():
            self._connection.execute(limits)
            return self._connection.execute(SQL("{}").format(statement)).rowcount


@contextmanager
def opened(settings: PgvectorSettings, *, timeout: float, public_only: bool) -> Iterator[Table]:
    """`timeout` bounds the whole block, but for an attempt to connect that has begun.

    Whatever goes wrong is raised as a `StoreError`.
    """
    deadline = time.monotonic() + timeout
    try:
        with (
            closing(_connect(settings, deadline, public_only)) as connection,
            # A server that has gone silent does not enforce its own time limit.
            outbound.shut_after(deadline - time.monotonic()) as sockets,
        ):
            sockets.append(socket.socket(fileno=os.dup(connection.fileno())))
            yield Table(connection, settings, deadline)
    except outbound.NoReply as error:
        raise StoreError(error.trouble) from None
    except psycopg.Error as error:
        late = time.monotonic() >= deadline
        raise StoreError(Trouble.TOO_SLOW if late else _TROUBLES.get(type(error), Trouble.FAILED)) from None


def _connect(settings: PgvectorSettings, deadline: float, public_only: bool) -> Connection:
    trouble, resolved = Trouble.NO_CONNECTION, outbound.resolve(settings.host, public_only=public_only)
    authorities = ssl.get_default_verify_paths().cafile if settings.sslmode == "verify-full" else None
    for address in resolved:
        if time.monotonic() >= deadline:
            break
        try:
            return psycopg.connect(
                host=settings.host,
                # It connects to the address that was checked, so a second look-up cannot give another.
                hostaddr=address,
                port=settings.port,
                dbname=settings.database,
                user=settings.user,
                password=settings.password.get_secret_value(),
                sslmode=settings.sslmode,
                sslrootcert=authorities,
                gssencmode="disable",
                connect_timeout=CONNECT_SECONDS,
                application_name="Casekeep",
                client_encoding="UTF8",
                autocommit=True,
                prepare_threshold=None,
            )
        except psycopg.OperationalError as error:
            # A failure to connect has no SQLSTATE.
            if "FATAL" in str(error):
                raise StoreError(Trouble.NO_LOGIN) from None
            if "SSL" in str(error) or "certificate" in str(error):
                trouble = Trouble.NO_TLS
    raise StoreError(trouble)

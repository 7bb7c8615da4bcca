"""The `@action` decorator, which makes a function one transaction, and advisory locks."""

import functools
import hashlib
import random
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import ParamSpec, TypeVar

from django.db import OperationalError, connection, transaction
from psycopg.errors import DeadlockDetected

from core.db import clock, prepared

P = ParamSpec("P")
R = TypeVar("R")

DEADLOCK_TRIES = 4

_LOCK = "SELECT clock_timestamp() FROM (SELECT count(pg_advisory_xact_lock(n)) FROM unnest(%s::bigint[]) n) held"
_SHARE = _LOCK.replace("_lock(", "_lock_shared(")

# Whether the outermost action has already called out. None outside any action.
_called_out: ContextVar[bool | None] = ContextVar("called_out", default=None)
# Whether an action that begins now needs no savepoint. See `without_savepoints`.
_joins: ContextVar[bool] = ContextVar("joins", default=False)


class _CallOut(Exception):
    def __init__(self, call: Callable[[], object]) -> None:
        self.call = call


def action(function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` atomically, and again if PostgreSQL chose it as a deadlock's victim."""
    atomic = transaction.atomic()(function)

    def attempt(*args: P.args, **kwargs: P.kwargs) -> R:
        if _joins.get():
            with _joining(False), transaction.atomic(savepoint=False):
                return function(*args, **kwargs)
        # Only the outermost transaction can start over: an inner one's caller still holds its locks.
        retries = 0 if connection.in_atomic_block else DEADLOCK_TRIES - 1
        for _ in range(retries):
            try:
                return atomic(*args, **kwargs)
            except OperationalError as error:
                if not isinstance(error.__cause__, DeadlockDetected):
                    raise
                time.sleep(random.uniform(0.01, 0.05))
        return atomic(*args, **kwargs)

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        if _called_out.get() is not None:
            return attempt(*args, **kwargs)
        token = _called_out.set(False)
        try:
            try:
                return attempt(*args, **kwargs)
            except _CallOut as asked:
                call = asked.call
            _called_out.set(True)
            call()
            return attempt(*args, **kwargs)
        finally:
            _called_out.reset(token)

    return run


@contextmanager
def without_savepoints() -> Iterator[None]:
    """For a block that catches no error of the actions it calls: they fail with its whole transaction.

    The actions that those call in turn have their savepoints.
    """
    require_transaction()
    with _joining(True):
        yield
    connection.validate_no_broken_transaction()


@contextmanager
def _joining(joins: bool) -> Iterator[None]:
    token = _joins.set(joins)
    try:
        yield
    finally:
        _joins.reset(token)


def call_out_first(plan: Callable[[], Callable[[], object] | None]) -> None:
    """Let an action wait on the network with no lock held, whatever transaction its caller has put it in.

    If `plan` returns a call, the outermost action is rolled back, the call is made, and that action starts again.
    This then does nothing.
    """
    if _called_out.get() is False and (call := plan()):
        raise _CallOut(call)


def require_transaction() -> None:
    """Call before taking a lock in raw SQL. Outside a transaction it would be released at once, and guard nothing."""
    if not connection.in_atomic_block:
        raise transaction.TransactionManagementError("A lock needs a transaction. Take it inside an @action.")


def lock_names(names: Iterable[str]) -> datetime:
    """Lock things that have no row of their own, until the transaction ends. Returns the time once all are held."""
    return ask_to_lock_names(names)()


def ask_to_lock_names(names: Iterable[str]) -> prepared.Answer[datetime]:
    """`lock_names`, ahead of the next statement and in its round trip."""
    require_transaction()
    held = prepared.ask(_LOCK, [sorted(map(_lock_number, names))])
    return lambda: clock.from_database(held()[0][0])


def share_names(names: Iterable[str]) -> None:
    """`lock_names`, but others may share them. They are taken ahead of the next statement, in its round trip."""
    require_transaction()
    prepared.send(_SHARE, [sorted(map(_lock_number, names))])


def try_lock_name(*names: str) -> bool:
    """Lock a name without waiting, and return whether that worked. For a keyed hash, pass it under every key."""
    return ask_to_try_lock_name(*names)()


def ask_to_try_lock_name(*names: str) -> prepared.Answer[bool]:
    require_transaction()
    locking = "SELECT NOT EXISTS (SELECT FROM unnest(%s::bigint[]) n WHERE NOT pg_try_advisory_xact_lock(n))"
    held = prepared.ask(locking, [sorted(map(_lock_number, names))])
    return lambda: bool(held()[0][0])


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)

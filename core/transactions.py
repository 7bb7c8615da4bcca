"""An action is one verb and one transaction."""

import functools
import hashlib
import random
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import ParamSpec, TypeVar

from django.db import OperationalError, connection, transaction
from psycopg.errors import DeadlockDetected

from core import clock, prepared

P = ParamSpec("P")
R = TypeVar("R")

DEADLOCK_TRIES = 4


def action(verb: Callable[P, R]) -> Callable[P, R]:
    """Run `verb` atomically, and again if PostgreSQL chose it as a deadlock's victim."""
    atomic = transaction.atomic()(verb)

    @functools.wraps(verb)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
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

    return run


def lock_names(names: Iterable[str], *, shared: bool = False) -> datetime:
    """Lock things that have no row of their own, until the transaction ends. Returns the time once all are held."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    locking = f"SELECT clock_timestamp() FROM (SELECT count({function}(n)) FROM unnest(%s::bigint[]) n) held"
    return clock.told_by(prepared.rows(locking, [sorted(map(_lock_number, names))])[0][0])


def try_lock_name(*spellings: str) -> bool:
    """A keyed hash has a spelling under each key. It stops at the first that someone else holds."""
    locking = "SELECT NOT EXISTS (SELECT FROM unnest(%s::bigint[]) n WHERE NOT pg_try_advisory_xact_lock(n))"
    return bool(prepared.rows(locking, [sorted(map(_lock_number, spellings))])[0][0])


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)

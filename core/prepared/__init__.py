"""Statements that are built once, for the calls that agents make at every step.

The ORM spends ten times as long building a query as PostgreSQL spends running it, and PostgreSQL then spends most of
its own time planning. These skip both. They share the connection, the transaction and the errors of any other query.
"""

from core.prepared.queries import Query, SharedLock
from core.prepared.statements import rows, run
from core.prepared.writes import insert, update

__all__ = ["Query", "SharedLock", "insert", "rows", "run", "update"]

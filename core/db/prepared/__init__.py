"""Statements that are built once, for the calls that agents make at every step.

The ORM spends ten times as long building a query as PostgreSQL spends running it, and PostgreSQL then spends most of
its own time planning. These skip both. They share the connection, the transaction and the errors of any other query.
"""

from core.db.prepared.queries import Query, SharedLock, WhichExist, loaded
from core.db.prepared.statements import Answer, ask, rows, run, send
from core.db.prepared.writes import insert, new, update

__all__ = [
    "Answer",
    "Query",
    "SharedLock",
    "WhichExist",
    "ask",
    "insert",
    "loaded",
    "new",
    "rows",
    "run",
    "send",
    "update",
]

"""The client for Casekeep, the system of record for long-running work done by AI agents."""

from casekeep_client.client import AsyncClient, Client
from casekeep_client.errors import (
    Blocked,
    Blocker,
    CasekeepError,
    Conflict,
    Erased,
    Forbidden,
    Invalid,
    NotFound,
    TooLarge,
    Unauthenticated,
    Unavailable,
)

__all__ = [
    "AsyncClient",
    "Blocked",
    "Blocker",
    "CasekeepError",
    "Client",
    "Conflict",
    "Erased",
    "Forbidden",
    "Invalid",
    "NotFound",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
]

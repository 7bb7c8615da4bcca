"""The journal's hash chain. Stored chains depend on every byte of this: it cannot change."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import rfc8785


@dataclass(frozen=True, slots=True)
class Entry:
    stream: UUID
    type: str
    at: datetime
    actor: UUID | None
    about: UUID | None
    data: dict[str, Any]
    record: UUID | None
    commitment: bytes | None

    def digest(self) -> bytes:
        fields = {
            "stream": str(self.stream),
            "type": self.type,
            "at": self.at.astimezone(UTC).isoformat(timespec="microseconds"),
            "actor": str(self.actor) if self.actor else None,
            "about": str(self.about) if self.about else None,
            "data": self.data,
            "record": str(self.record) if self.record else None,
            "commitment": self.commitment.hex() if self.commitment else None,
        }
        return hashlib.sha256(rfc8785.dumps(fields)).digest()


def link(previous: bytes, entry: Entry) -> bytes:
    """The hash of `entry` after `previous`, which is empty for a stream's first."""
    return hashlib.sha256(previous + entry.digest()).digest()

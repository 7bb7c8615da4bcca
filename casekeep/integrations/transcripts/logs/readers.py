"""Hands the parts of a file that are in a known format of log to its reader. What is left is searched for messages."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Protocol

from casekeep.integrations.transcripts.conversations import Conversation
from casekeep.integrations.transcripts.logs.codex import CodexReader
from casekeep.integrations.transcripts.logs.langfuse import LangfuseReader
from casekeep.integrations.transcripts.logs.opentelemetry import OpenTelemetryReader
from casekeep.integrations.transcripts.logs.pi_session import PiSessionReader
from casekeep.integrations.transcripts.logs.swe_agent import SweAgentReader
from casekeep.integrations.transcripts.messages import is_message
from casekeep.integrations.transcripts.pieces import Path, Piece, Position, Problem


class LogReader(Protocol):
    """Reads one file. It is offered each object in turn, outermost first."""

    def take(self, value: dict[str, Any], position: Position) -> bool:
        """Keep the object if it is in this format."""

    def ready(self) -> Iterator[Conversation]:
        """Give up the runs that are known to be whole."""

    def finish(self) -> Iterator[Conversation | Problem]:
        """Give up the rest, at the end of the file."""


READERS: tuple[Callable[[], LogReader], ...] = (
    PiSessionReader,
    CodexReader,
    SweAgentReader,
    OpenTelemetryReader,
    LangfuseReader,
)
# A reader needs each member of these lists in one piece, however large it is.
RECORD_LISTS = ("spans", "logRecords", "observations", "trajectory")
MAX_SEARCH_DEPTH = 10
_TAKEN = object()


def is_record(path: Path) -> bool:
    return len(path) > 1 and path[-2] in RECORD_LISTS and isinstance(path[-1], int)


class Logs:
    def __init__(self) -> None:
        self.readers = [reader() for reader in READERS]

    def rest_of(self, piece: Piece) -> Piece | None:
        """The piece without what the readers took."""
        rest = self._rest(piece.value, piece.position)
        if rest is _TAKEN:
            return None
        return piece if rest is piece.value else replace(piece, value=rest, whole=False)

    def _rest(self, value: Any, position: Position) -> Any:
        if len(position.path) > MAX_SEARCH_DEPTH or is_message(value):
            return value
        if isinstance(value, dict) and any(reader.take(value, position) for reader in self.readers):
            return _TAKEN
        if not isinstance(value, dict | list):
            return value
        members: dict[Any, Any] = value if isinstance(value, dict) else dict(enumerate(value))
        rest = {
            key: self._rest(inner, position.child(key)) if isinstance(inner, dict | list) else inner
            for key, inner in members.items()
        }
        if all(rest[key] is inner for key, inner in members.items()):
            return value
        kept = {key: inner for key, inner in rest.items() if inner is not _TAKEN}
        return kept if isinstance(value, dict) else list(kept.values())

    def ready(self) -> Iterator[Conversation]:
        return (found for reader in self.readers for found in reader.ready())

    def finish(self) -> Iterator[Conversation | Problem]:
        return (found for reader in self.readers for found in reader.finish())

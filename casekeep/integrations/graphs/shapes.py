"""What a thread is made of. Its records hold these as they were sent, and only the client gives values a meaning."""

from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from cases.rules.inputs import Lines
from core.rules.types import Flag, Key, Reply, Request, ShortText

Label = Annotated[str, Field(max_length=10_000)]
Ids = Annotated[list[UUID], Field(max_length=20_000)]


class ThreadPiece(Request):
    """A value, or a part of one, that is stored once however many checkpoints hold it."""

    value: Any
    uses: Ids = []
    """The pieces that its value refers to, by their positions in this list."""


class ThreadCheckpoint(Request):
    namespace: Label = ""
    checkpoint: UUID
    parent: UUID | None = None
    channels: dict[str, Any]
    state: Any
    metadata: Any
    run: Label | None = None
    rebuilds: list[Label] | None = None
    """The channels that are rebuilt from its ancestors' writes. With null, they are its parent's."""
    uses: Ids = []


class ThreadWrites(Request):
    """What one task wrote, in the step after `checkpoint`."""

    namespace: Label = ""
    checkpoint: UUID
    task: Label
    path: Label = ""
    values: Any
    interrupted: Flag = False
    uses: Ids = []


class Thread(Request):
    workflow: Key
    thread: ShortText
    """The reference of its case."""


class ThreadSave(Thread):
    """Sending it again changes nothing, since the sender names each record, with a random UUID."""

    subjects: Lines = []
    generation: Annotated[str, Field(max_length=100)] | None = None
    """As it was when this run read the thread."""
    follows: Annotated[list[UUID], Field(max_length=100)] = []
    """The checkpoints that it belongs to or comes after, in this graph and in those around it."""
    starts: Flag = False
    """This is, or is for, a checkpoint with no parent, of the outermost graph."""
    pieces: Annotated[dict[UUID, ThreadPiece], Field(max_length=1000)] = {}
    """Each comes after any that it uses."""
    checkpoints: Annotated[dict[UUID, ThreadCheckpoint], Field(max_length=1)] = {}
    writes: Annotated[dict[UUID, ThreadWrites], Field(max_length=100)] = {}


class ThreadState(Reply):
    case: UUID | None
    generation: str
    """It changes when the thread is deleted or erased."""


class SavedCheckpoint(Reply):
    checkpoint: ThreadCheckpoint
    writes: list[ThreadWrites]
    """Oldest first."""

    @property
    def uses(self) -> list[UUID]:
        return [*self.checkpoint.uses, *(id for part in self.writes for id in part.uses)]


class ThreadPieces(Reply):
    pieces: dict[str, ThreadPiece]
    """As many as fit in one reply. Ask again for the rest."""


class ThreadCheckpoints(ThreadState, ThreadPieces):
    results: list[SavedCheckpoint]
    more: bool
    expired: bool = False
    """With `pieces`: it is empty because its state has expired. If it was waiting to be resumed, the reply is 410."""

"""Sending a checkpoint or a task's writes, with whichever of their pieces the server lacks."""

import json
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID, uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata, get_serializable_checkpoint_metadata
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import INTERRUPT

from casekeep_client.errors import Conflict
from casekeep_client.langgraph.pieces import Cutter, Piece, unsent
from casekeep_client.langgraph.threads import Thread
from casekeep_client.steps import Steps
from casekeep_client.transport import Json, Transport

# The server takes 1 MiB, and 1,000 pieces.
REQUEST_BYTES, REQUEST_PIECES = 900 * 1024, 500
TRIES = 3
FEW_WRITES = 32


class Save:
    """It is cut into pieces when it is made, so that this need not wait for the thread's other saves."""

    def __init__(
        self, thread: Thread, serde: SerializerProtocol, about: Json, field: str, cut: Callable[[Cutter], Json]
    ) -> None:
        self.thread, self._serde, self._about, self._field, self._cut = thread, serde, about, field, cut
        self._prepare()

    def _prepare(self) -> None:
        cutter = Cutter(self._serde, self.thread.known)
        entry = self._cut(cutter)
        self._uses = cutter.uses
        self._entry = {self._field: {str(uuid4()): {**entry, "uses": [piece.id for piece in cutter.uses]}}}

    def send(self, transport: Transport) -> Steps[None]:
        for _ in range(TRIES - 1):
            try:
                return (yield from self._send(transport))
            except Conflict as error:
                if error.code != "piece_missing":
                    raise
            # It was pruned or has expired, and there is no telling what else was.
            self.thread.known = {}
            self._prepare()
        return (yield from self._send(transport))

    def _send(self, transport: Transport) -> Steps[None]:
        batch: dict[Piece, Json] = {}
        size = 0
        for piece, content in [*unsent(self._uses).items(), (None, self._entry)]:
            more = len(json.dumps(content)) + 50
            if batch and (size + more > REQUEST_BYTES or len(batch) == REQUEST_PIECES):
                yield from self._post(transport, batch, {})
                batch, size = {}, 0
            if piece:
                batch[piece], size = content, size + more
        yield from self._post(transport, batch, self._entry)

    def _post(self, transport: Transport, batch: dict[Piece, Json], entry: Json) -> Steps[None]:
        pieces = {piece.id: content for piece, content in batch.items()}
        yield from tell(transport, self.thread, {**self._about, "pieces": pieces, **entry})
        for piece in batch:
            piece.unsent = None


def tell(transport: Transport, thread: Thread, body: Json) -> Steps[None]:
    body = {**thread.address, "generation": thread.generation, **body}
    thread.learn((yield from transport.request("POST", "/threads/save", body)))
    thread.subjects.update(body["subjects"])


def open_case(transport: Transport, thread: Thread, config: RunnableConfig) -> Steps[str]:
    about = _about(config)
    if thread.case is None or not thread.subjects.issuperset(about["subjects"]):
        yield from tell(transport, thread, about)
    assert thread.case
    return thread.case


def of_checkpoint(
    thread: Thread, serde: SerializerProtocol, config: RunnableConfig, checkpoint: Checkpoint, given: CheckpointMetadata
) -> Save:
    metadata = get_serializable_checkpoint_metadata(config, given)
    state = {name: value for name, value in checkpoint.items() if name not in ("id", "channel_values")}
    rebuilds = list(metadata.get("counters_since_delta_snapshot") or ())

    def cut(cutter: Cutter) -> Json:
        return {
            "channels": {name: cutter.cut(value) for name, value in checkpoint["channel_values"].items()},
            "state": cutter.inline(state),
            "metadata": cutter.inline(metadata),
            "run": str(metadata["run_id"]) if metadata.get("run_id") else None,
            # Only the graph's own loop is sure to list every delta channel.
            "rebuilds": rebuilds if rebuilds or metadata.get("source") == "loop" else None,
        }

    place = {**_place(config, checkpoint["id"]), "parent": config["configurable"].get("checkpoint_id") or None}
    about = _about(config, *(metadata.get("parents") or {}).values())
    about |= {"place": place, "starts": not (place["parent"] or place["namespace"])}
    return Save(thread, serde, about, "checkpoints", cut)


def of_writes(
    thread: Thread,
    serde: SerializerProtocol,
    config: RunnableConfig,
    writes: Sequence[tuple[str, Any]],
    task: str,
    path: str,
) -> Save:
    def cut(cutter: Cutter) -> Json:
        if len(writes) <= FEW_WRITES:
            values: Any = [[channel, cutter.cut(value)] for channel, value in writes]
        else:
            values = cutter.cut([list(write) for write in writes])
        return {"task": task, "path": path, "values": values, "interrupted": any(w[0] == INTERRUPT for w in writes)}

    about = _about(config) | {"place": _place(config, config["configurable"]["checkpoint_id"])}
    return Save(thread, serde, about, "writes", cut)


def _place(config: RunnableConfig, checkpoint_id: str) -> Json:
    return {"checkpoint": checkpoint_id, "namespace": config["configurable"].get("checkpoint_ns") or ""}


def _about(config: RunnableConfig, *parents: str) -> Json:
    """Whom the thread is about, and the checkpoints by which the server can tell a run that it has outlived."""
    configurable = config["configurable"]
    subjects = configurable.get("casekeep_subjects") or []
    within = {*parents, *(configurable.get("checkpoint_map") or {}).values()}
    return {
        "subjects": [subjects] if isinstance(subjects, str) else list(subjects),
        "within": sorted(filter(is_uuid, within)),
    }


def is_uuid(text: str) -> bool:
    try:
        UUID(text)
    except ValueError:
        return False
    return True

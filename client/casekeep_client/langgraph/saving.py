"""Sending a checkpoint or a task's writes, with whichever of their pieces the server lacks."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID, uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    Checkpoint,
    CheckpointMetadata,
    get_serializable_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import INTERRUPT, RESUME

from casekeep_client.errors import Conflict, Erased
from casekeep_client.langgraph.pieces import Cutter, unsent
from casekeep_client.langgraph.threads import Thread
from casekeep_client.session import logger
from casekeep_client.steps import Steps, arun, run
from casekeep_client.transport import Json, Transport

# The server takes 1 MiB, and 1,000 pieces.
REQUEST_BYTES, REQUEST_PIECES = 900 * 1024, 500
MAX_TRIES = 3
FEW_WRITES = 32
# The seconds for which writes wait for the checkpoint that follows them.
BATCH_WAIT_SECONDS, MAX_QUEUED = 0.025, 4


class Save:
    """A checkpoint, or a task's writes. It is cut into pieces when it is made, without waiting for other saves."""

    def __init__(
        self,
        thread: Thread,
        serde: SerializerProtocol,
        common_fields: Json,
        cut: Callable[[Cutter], Json],
        *,
        after: str | None,
        task: str | None = None,
        can_wait: bool = False,
    ) -> None:
        self._thread, self._serde, self._common_fields, self._cut = thread, serde, common_fields, cut
        self._after, self._task = after, task
        self._can_wait = can_wait and len(thread.queued_saves) < MAX_QUEUED
        self._sent: Future[None] = Future()
        self._prepare()

    def send(self, transport: Transport) -> None:
        with self._queued():
            if self._can_wait:
                wait([self._sent], BATCH_WAIT_SECONDS)
            with self._thread.lock:
                run(self._send_with_others(transport))

    async def asend(self, transport: Transport) -> None:
        with self._queued():
            if self._can_wait:
                await asyncio.wait([asyncio.wrap_future(self._sent)], timeout=BATCH_WAIT_SECONDS)
            async with self._thread.async_lock:
                await arun(self._send_with_others(transport))

    @contextmanager
    def _queued(self) -> Iterator[None]:
        """Queue these writes for the checkpoint that LangGraph saves next, so that one request can carry both."""
        if self._can_wait:
            self._thread.queued_saves.append(self)
        try:
            yield
        except BaseException:
            self._thread.save_failed = True
            raise
        finally:
            if self._can_wait:
                self._thread.queued_saves.remove(self)

    def _prepare(self) -> None:
        cutter = Cutter(self._serde, self._thread.known)
        entry = self._cut(cutter)
        self._id, self._uses = str(uuid4()), cutter.uses
        self._entry = {**entry, "uses": [piece.id for piece in cutter.uses]}

    def _send_with_others(self, transport: Transport) -> Steps[None]:
        if self._sent.done():
            return
        queued = [each for each in list(self._thread.queued_saves) if each._after == self._after]
        # Two saves for one task must stay in order, so they never share a request.
        others = {each._task: each for each in queued if each._task != self._task and not each._sent.done()}
        saves = [*others.values(), self]
        for tries_left in reversed(range(MAX_TRIES)):
            try:
                yield from self._post(transport, saves)
                break
            except Conflict as error:
                if error.code != "piece_missing" or not tries_left:
                    raise
            # It was pruned or has expired, and there is no telling what else was.
            self._thread.known = {}
            for each in saves:
                each._prepare()
        if self._task is None:
            self._thread.set_head(self._entry["namespace"], self._entry["checkpoint"])
        for each in saves:
            with suppress(InvalidStateError):
                each._sent.set_result(None)

    def _post(self, transport: Transport, saves: "list[Save]") -> Steps[None]:
        pieces = unsent([piece for each in saves for piece in each._uses])
        parts = [("pieces", piece.id, content) for piece, content in pieces.items()]
        parts += [("checkpoints" if each._task is None else "writes", each._id, each._entry) for each in saves]
        for batch in _batches(parts):
            yield from _post_save(transport, self._thread, self._common_fields | batch)
        for piece in pieces:
            piece.unsent = None


def _batches(parts: list[tuple[str, str, Json]]) -> Iterator[Json]:
    batch: Json = {}
    size = count = 0
    for field, id, content in parts:
        more = len(json.dumps(content)) + len(id)
        if batch and (size + more > REQUEST_BYTES or count == REQUEST_PIECES):
            yield batch
            batch, size, count = {}, 0, 0
        batch.setdefault(field, {})[id] = content
        size, count = size + more, count + 1
    yield batch


def _post_save(transport: Transport, thread: Thread, body: Json) -> Steps[None]:
    body = {**thread.address, "generation": thread.generation, **body}
    thread.learn((yield from transport.request("POST", "/threads/save", body)))
    thread.subjects.update(body["subjects"])


def open_case(transport: Transport, thread: Thread, config: RunnableConfig) -> Steps[str]:
    common_fields = run_fields(config)
    if thread.case is None or not thread.subjects.issuperset(common_fields["subjects"]):
        yield from _post_save(transport, thread, common_fields)
    assert thread.case
    return thread.case


def of_checkpoint(
    thread: Thread, serde: SerializerProtocol, config: RunnableConfig, checkpoint: Checkpoint, given: CheckpointMetadata
) -> Save:
    metadata = get_serializable_checkpoint_metadata(config, given)
    state = {name: value for name, value in checkpoint.items() if name not in ("id", "channel_values")}
    rebuilds = list(metadata.get("counters_since_delta_snapshot") or ())
    parent = config["configurable"].get("checkpoint_id") or None
    position = {**_position(config, checkpoint["id"]), "parent": parent}
    thread.has_deltas = bool(rebuilds)
    if thread.expired:
        logger.warning("The state of the thread in case %s has expired, so this run starts it afresh.", thread.case)
        thread.expired = False

    def cut(cutter: Cutter) -> Json:
        return {
            **position,
            "channels": {name: cutter.cut(value) for name, value in checkpoint["channel_values"].items()},
            "state": cutter.inline(state),
            "metadata": cutter.inline(metadata),
            "run": str(metadata["run_id"]) if metadata.get("run_id") else None,
            # Only the graph's own loop is sure to list every delta channel.
            "rebuilds": rebuilds if rebuilds or metadata.get("source") == "loop" else None,
        }

    common_fields = run_fields(config, checkpoint["id"], parent, *(metadata.get("parents") or {}).values())
    return Save(thread, serde, common_fields | {"starts": not (parent or position["namespace"])}, cut, after=parent)


def of_writes(
    thread: Thread,
    serde: SerializerProtocol,
    config: RunnableConfig,
    writes: Sequence[tuple[str, Any]],
    task: str,
    path: str,
) -> Save:
    after, channels = config["configurable"]["checkpoint_id"], {channel for channel, _ in writes}
    if thread.expired and RESUME in channels:
        raise Erased("This thread's state has expired, so there is nothing to resume. Start a new run, with input.")
    fixed = {**_position(config, after), "task": task, "path": path, "interrupted": INTERRUPT in channels}

    def cut(cutter: Cutter) -> Json:
        if len(writes) <= FEW_WRITES:
            values: Any = [[channel, cutter.cut(value)] for channel, value in writes]
        else:
            values = cutter.cut([list(write) for write in writes])
        return {**fixed, "values": values}

    # No checkpoint follows an interrupt or an error, and one with a delta channel waits for its writes.
    can_wait = not thread.has_deltas and channels.isdisjoint(WRITES_IDX_MAP)
    return Save(thread, serde, run_fields(config, after), cut, after=after, task=task, can_wait=can_wait)


def _position(config: RunnableConfig, checkpoint_id: str) -> Json:
    return {"checkpoint": checkpoint_id, "namespace": config["configurable"].get("checkpoint_ns") or ""}


def run_fields(config: RunnableConfig, *checkpoints: str | None) -> Json:
    """The thread's subjects, and the checkpoints by which the server can tell that this run predates a deletion."""
    configurable = config["configurable"]
    subjects = configurable.get("casekeep_subjects") or []
    follows = {*checkpoints, *(configurable.get("checkpoint_map") or {}).values()}
    return {
        "subjects": [subjects] if isinstance(subjects, str) else list(subjects),
        "follows": sorted(id for id in follows if id and is_uuid(id)),
    }


def is_uuid(text: str) -> bool:
    try:
        UUID(text)
    except ValueError:
        return False
    return True

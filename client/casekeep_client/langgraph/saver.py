"""The checkpointer."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from casekeep_client.client import Client
from casekeep_client.langgraph import saving
from casekeep_client.langgraph.loading import Listing, Loader
from casekeep_client.langgraph.node_checkpoints import NodeCheckpoints
from casekeep_client.langgraph.threads import Thread, Threads, reference_of
from casekeep_client.steps import Steps, arun, run

_PRUNING = {"keep_latest": "/threads/prune", "delete": "/threads/delete"}
_RUNS_AT_ONCE = 200


class CasekeepSaver(BaseCheckpointSaver[int]):
    """Keeps each thread in the case of `workflow` whose reference is the thread's id. It serves sync and async graphs.

    A graph names the people whom a thread is about in `configurable.casekeep_subjects`.
    """

    def __init__(self, client: Client, *, workflow: str, serde: SerializerProtocol | None = None) -> None:
        super().__init__(serde=serde)
        self.client, self.workflow = client, workflow
        self._transport, self._threads = client.transport, Threads(workflow)

    def case_id(self, config: RunnableConfig) -> str:
        """The thread's case, which is opened if there is none yet."""
        return run(saving.open_case(self._transport, self._thread(config), config))

    async def acase_id(self, config: RunnableConfig) -> str:
        return await arun(saving.open_case(self._transport, self._thread(config), config))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return run(self._get(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await arun(self._get(config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        listing = Listing(self._transport, self.serde, self._threads, config, filter, before, limit)
        while found := run(listing.next()):
            yield found

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        listing = Listing(self._transport, self.serde, self._threads, config, filter, before, limit)
        while found := await arun(listing.next()):
            yield found

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return run(self._loader(config).history(config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await arun(self._loader(config).history(config, channels))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        with self._thread(config).saving() as thread:
            saving.of_checkpoint(thread, self.serde, config, checkpoint, metadata).send(self._transport)
        return _config_of(checkpoint, config)

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        with self._thread(config).saving() as thread:
            await saving.of_checkpoint(thread, self.serde, config, checkpoint, metadata).asend(self._transport)
        return _config_of(checkpoint, config)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        with self._thread(config).saving() as thread:
            saving.of_writes(thread, self.serde, config, writes, task_id, task_path).send(self._transport)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        with self._thread(config).saving() as thread:
            await saving.of_writes(thread, self.serde, config, writes, task_id, task_path).asend(self._transport)

    def delete_thread(self, thread_id: str) -> None:
        self.prune([thread_id], strategy="delete")

    async def adelete_thread(self, thread_id: str) -> None:
        await self.aprune([thread_id], strategy="delete")

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        run(self._prune(thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await arun(self._prune(thread_ids, strategy))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        run(self._delete_runs(run_ids))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await arun(self._delete_runs(run_ids))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        run(self._copy(source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await arun(self._copy(source_thread_id, target_thread_id))

    def _node_checkpoints(self, config: RunnableConfig) -> NodeCheckpoints:
        """The checkpoints that a running node started from."""
        return NodeCheckpoints(self._transport, self._thread(config), self._loader(config), config)

    def _thread(self, config: RunnableConfig) -> Thread:
        return self._threads[config["configurable"]["thread_id"]]

    def _loader(self, config: RunnableConfig) -> Loader:
        return Loader(self._transport, self.serde, self._thread(config), config["configurable"]["thread_id"])

    def _get(self, config: RunnableConfig) -> Steps[CheckpointTuple | None]:
        configurable = config["configurable"]
        return self._loader(config).one(configurable.get("checkpoint_ns") or "", configurable.get("checkpoint_id"))

    def _prune(self, thread_ids: Sequence[str], strategy: str) -> Steps[None]:
        if strategy not in _PRUNING:
            raise ValueError(f"strategy: There is no {strategy!r}. Use 'keep_latest' or 'delete'.")
        if isinstance(thread_ids, str):
            raise TypeError("thread_ids: Give a list of thread ids, not one string.")
        for thread_id in thread_ids:
            yield from self._transport.request("POST", _PRUNING[strategy], self._threads[thread_id].address)
            self._threads[thread_id].known = {}

    def _delete_runs(self, run_ids: Sequence[str]) -> Steps[None]:
        for start in range(0, len(run_ids), _RUNS_AT_ONCE):
            runs = [str(id) for id in run_ids[start : start + _RUNS_AT_ONCE]]
            body = {"workflow": self.workflow, "runs": runs}
            yield from self._transport.request("POST", "/threads/delete-runs", body)

    def _copy(self, source: str, target: str) -> Steps[None]:
        body = self._threads[source].address | {"target": reference_of(target)}
        yield from self._transport.request("POST", "/threads/copy", body)


def _config_of(checkpoint: Checkpoint, config: RunnableConfig) -> RunnableConfig:
    thread_id, namespace = config["configurable"]["thread_id"], config["configurable"].get("checkpoint_ns") or ""
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint["id"]}}

"""Reading checkpoints back, a page at a time, and fetching only the pieces of those that are wanted."""

from collections.abc import Mapping, Sequence
from typing import Any, cast
from urllib.parse import parse_qs, urlsplit

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    Checkpoint,
    CheckpointTuple,
    DeltaChannelHistory,
    PendingWrite,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from casekeep_client.langgraph.pieces import Joiner
from casekeep_client.langgraph.saving import is_uuid
from casekeep_client.langgraph.threads import Thread, Threads
from casekeep_client.steps import Steps
from casekeep_client.transport import Json, Transport

PAGE_SIZE = 200
PIECES_AT_ONCE = 2000


class Loader:
    """One read of one thread."""

    def __init__(self, transport: Transport, serde: SerializerProtocol, thread: Thread, thread_id: Any) -> None:
        self._transport, self._serde, self._thread, self._thread_id = transport, serde, thread, thread_id
        self._pieces: dict[str, Json] = {}

    def page(self, **filters: Any) -> Steps[Json]:
        if not all(is_uuid(filters[name]) for name in ("checkpoint", "before") if filters.get(name)):
            return {"results": [], "more": False, "pieces": {}}
        page = yield from self._transport.request("GET", "/threads/checkpoints", params=self._thread.address | filters)
        self._thread.learn(page)
        self._pieces |= page["pieces"]
        if (namespace := filters.get("namespace")) is not None:
            self._thread.set_head(namespace, next((each["checkpoint"]["checkpoint"] for each in page["results"]), None))
        return page

    def one(self, namespace: str, checkpoint_id: str | None) -> Steps[CheckpointTuple | None]:
        page = yield from self.page(namespace=namespace, checkpoint=checkpoint_id or None, limit=1, pieces=True)
        if not namespace:
            self._thread.save_failed, self._thread.expired = False, page.get("expired", False)
        return (yield from self.load_tuple(page["results"][0], learn=True)) if page["results"] else None

    def metadata(self, saved: Json) -> Steps[Json]:
        stored = saved["checkpoint"]
        if isinstance(stored["metadata"], dict) and "$piece" in stored["metadata"]:
            yield from self._fetch([stored["uses"][stored["metadata"]["$piece"]]])
        return cast(Json, Joiner(self._serde, self._pieces, None).join(stored["metadata"], stored["uses"]))

    def load_tuple(self, saved: Json, *, learn: bool = False) -> Steps[CheckpointTuple]:
        stored = saved["checkpoint"]
        used = yield from self._fetch([id for part in (stored, *saved["writes"]) for id in part["uses"]])
        # The next checkpoint of a history shares most of these, and the rest need not be held.
        self._pieces = {id: self._pieces[id] for id in used}
        joiner = Joiner(self._serde, self._pieces, self._thread.known if learn else None)
        values = {name: joiner.join(value, stored["uses"]) for name, value in stored["channels"].items()}
        checkpoint = {
            **joiner.join(stored["state"], stored["uses"]),
            "id": stored["checkpoint"],
            "channel_values": values,
        }
        return CheckpointTuple(
            config=self._config(stored["namespace"], stored["checkpoint"]),
            checkpoint=cast(Checkpoint, checkpoint),
            metadata=joiner.join(stored["metadata"], stored["uses"]),
            parent_config=self._config(stored["namespace"], stored["parent"]) if stored["parent"] else None,
            pending_writes=_pending_writes(saved, joiner),
        )

    def history(self, config: RunnableConfig, channels: Sequence[str]) -> Steps[dict[str, DeltaChannelHistory]]:
        """Each channel's writes since the nearest ancestor that holds its whole value."""
        histories: dict[str, DeltaChannelHistory] = {channel: {"writes": []} for channel in channels}
        configurable, wanted = config["configurable"], set(channels)
        namespace, id = configurable.get("checkpoint_ns") or "", configurable.get("checkpoint_id") or None
        ancestors = (yield from self.page(namespace=namespace, checkpoint=id, limit=1))["results"] if wanted else []
        while wanted and ancestors and (parent := ancestors[-1]["checkpoint"]["parent"]):
            ancestors = (yield from self.page(checkpoint=parent, ancestors=True, limit=PAGE_SIZE))["results"]
            self._pieces = {}
            yield from self._fetch([id for saved in ancestors for part in saved["writes"] for id in part["uses"]])
            joiner = Joiner(self._serde, self._pieces, self._thread.known)
            for saved in ancestors:
                stored = saved["checkpoint"]
                for write in reversed(_pending_writes(saved, joiner) if wanted else []):
                    if write[1] in wanted:
                        histories[write[1]]["writes"].append(write)
                for channel in wanted & stored["channels"].keys():
                    yield from self._fetch(stored["uses"])
                    histories[channel]["seed"] = joiner.join(stored["channels"][channel], stored["uses"])
                    wanted.remove(channel)
        for history in histories.values():
            history["writes"].reverse()
        return histories

    def _fetch(self, ids: Sequence[str]) -> Steps[set[str]]:
        """Get these pieces and all that they use, and say which those are."""
        reached, level = set(), set(ids)
        while level:
            while missing := [id for id in level if id not in self._pieces]:
                params = self._thread.address | {"ids": missing[:PIECES_AT_ONCE]}
                self._pieces.update((yield from self._transport.request("POST", "/threads/pieces", params))["pieces"])
            reached |= level
            level = {used for id in level for used in self._pieces[id]["uses"]} - reached
        return reached

    def _config(self, namespace: str, id: str) -> RunnableConfig:
        return {"configurable": {"thread_id": self._thread_id, "checkpoint_ns": namespace, "checkpoint_id": id}}


def _pending_writes(saved: Json, joiner: Joiner) -> list[PendingWrite]:
    """The pending writes. A task's first write at each position wins, but its last error, interrupt or resume."""
    winners: dict[tuple[str, int], tuple[str, str, Any]] = {}
    for part in saved["writes"]:
        if part["namespace"] != saved["checkpoint"]["namespace"]:
            continue
        values, uses = part["values"], part["uses"]
        is_inline = isinstance(values, list)
        writes = (
            [(channel, joiner.join(value, uses)) for channel, value in values]
            if is_inline
            else joiner.join(values, uses)
        )
        for position, (channel, value) in enumerate(writes):
            key = part["task"], WRITES_IDX_MAP.get(channel, position)
            if key[1] < 0 or key not in winners:
                winners[key] = part["path"], channel, value
    in_order = sorted(winners, key=lambda key: (winners[key][0], *key))
    return [(key[0], *winners[key][1:]) for key in in_order]


class Listing:
    """The checkpoints that match, newest first within each thread."""

    def __init__(
        self,
        transport: Transport,
        serde: SerializerProtocol,
        threads: Threads,
        config: RunnableConfig | None,
        filter: Mapping[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> None:
        self._transport, self._serde, self._threads, self._filter, self._left = transport, serde, threads, filter, limit
        configurable = (config or {}).get("configurable") or {}
        self._params = {
            "namespace": configurable.get("checkpoint_ns"),
            "checkpoint": configurable.get("checkpoint_id") or None,
            "before": ((before or {}).get("configurable") or {}).get("checkpoint_id") or None,
            "limit": PAGE_SIZE if filter or limit is None else min(limit, PAGE_SIZE),
        }
        named = configurable.get("thread_id") is not None
        self._thread_ids = [configurable["thread_id"]] if named else []
        self._next_cases: Json | None = None if named else {"workflow": threads.workflow, "limit": PAGE_SIZE}
        self._next_page: Json | None = None
        self._waiting: list[Json] = []

    def next(self) -> Steps[CheckpointTuple | None]:
        while self._left is None or self._left > 0:
            if self._waiting:
                saved = self._waiting.pop(0)
                metadata = (yield from self._loader.metadata(saved)) if self._filter else {}
                if all(metadata.get(name) == value for name, value in (self._filter or {}).items()):
                    self._left = None if self._left is None else self._left - 1
                    return (yield from self._loader.load_tuple(saved))
            elif self._next_page:
                page = yield from self._loader.page(**self._next_page)
                self._waiting = page["results"]
                last = self._waiting[-1]["checkpoint"]["checkpoint"] if page["more"] and self._waiting else None
                self._next_page = self._params | {"before": last} if last else None
            elif self._thread_ids:
                thread_id = self._thread_ids.pop(0)
                self._loader: Loader = Loader(self._transport, self._serde, self._threads[thread_id], thread_id)
                self._next_page = self._params
            elif self._next_cases:
                yield from self._find_threads(self._next_cases)
            else:
                break
        return None

    def _find_threads(self, params: Json) -> Steps[None]:
        page = yield from self._transport.request("GET", "/cases", params=params)
        self._thread_ids = [case["reference"] for case in page["results"] if case["reference"]]
        cursor = page["next"] and parse_qs(urlsplit(page["next"]).query)["cursor"][0]
        self._next_cases = params | {"cursor": cursor} if cursor else None

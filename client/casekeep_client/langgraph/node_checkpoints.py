"""Whether the state that a running node was given has been saved.

By default LangGraph saves a checkpoint in the background, while the next node already runs.
"""

import asyncio
import time

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from casekeep_client.adapters.waiting import NotSaved
from casekeep_client.errors import Unavailable
from casekeep_client.langgraph.loading import Loader
from casekeep_client.langgraph.threads import Thread
from casekeep_client.steps import Step, Steps, sleep
from casekeep_client.transport import Transport

POLL_SECONDS = 0.005
ASK_SECONDS = 1.0
TIMEOUT_SECONDS = 60.0
# LangGraph does not say when it saves only at exit. That shows as this many polls in a row with no save under way.
MAX_IDLE_POLLS = 200


class NodeCheckpoints:
    """The checkpoint that the node started from, and those of the graphs around it, outermost first."""

    def __init__(self, transport: Transport, thread: Thread, loader: Loader, config: RunnableConfig) -> None:
        self._transport, self._thread, self._loader = transport, thread, loader
        self._checkpoints: dict[str, str] = config["configurable"].get("checkpoint_map") or {}

    def require_persistent(self, message: BaseMessage) -> Steps[None]:
        """Raise if the message was made in a subgraph with `checkpointer=False`, which makes it anew at each resume."""
        persistent = yield from self._persistent_checkpoints()
        if len(persistent) == len(self._checkpoints):
            return
        yield from self.require_saved()
        saved = yield from self._loader.one(*list(persistent.items())[-1])
        values = saved.checkpoint["channel_values"].values() if saved else ()
        lists = [each for each in values if isinstance(each, list)]
        if not any(isinstance(each, BaseMessage) and each.id == message.id for items in lists for each in items):
            raise TypeError(
                "This tool was called in a subgraph that is never saved, so a second run could not be told from a "
                "second request. Nothing was proposed or sent. Compile the subgraph without `checkpointer=False`."
            )

    def require_saved(self) -> Steps[None]:
        yield from self.wait_for_saves()
        for namespace, id in (yield from self._persistent_checkpoints()).items():
            if not (yield from self._is_saved(namespace, id)):
                raise NotSaved("The message that asks for this is saved only when the graph stops. Resume it.")

    def wait_for_saves(self) -> Steps[None]:
        """Wait for those that LangGraph is saving, if they can be saved while this node runs."""
        if (yield Step(_blocks_event_loop, _never)):
            return
        give_up_at = time.monotonic() + TIMEOUT_SECONDS
        for namespace, id in (yield from self._persistent_checkpoints()).items():
            ask_at, idle_polls = time.monotonic() + ASK_SECONDS, 0
            while self._thread.heads.get(namespace) != id:
                if (now := time.monotonic()) >= ask_at or self._thread.save_failed:
                    if (yield from self._is_saved(namespace, id)):
                        break
                    if now >= give_up_at or self._thread.save_failed:
                        raise Unavailable("The graph's state could not be saved, so nothing was sent.")
                    ask_at = now + ASK_SECONDS
                idle_polls = 0 if self._thread.saves_under_way else idle_polls + 1
                if idle_polls > MAX_IDLE_POLLS:
                    return
                yield from sleep(POLL_SECONDS)

    def _persistent_checkpoints(self) -> Steps[dict[str, str]]:
        """The checkpoints outside any subgraph with no checkpointer. One that has one reads its namespace first."""
        persistent = {}
        for namespace, id in self._checkpoints.items():
            if namespace and namespace not in self._thread.heads and not (yield from self._is_saved(namespace, id)):
                break
            persistent[namespace] = id
        return persistent

    def _is_saved(self, namespace: str, id: str) -> Steps[bool]:
        if self._thread.heads.get(namespace) == id:
            return True
        params = self._thread.address | {"checkpoint": id, "limit": 1}
        return bool((yield from self._transport.request("GET", "/threads/checkpoints", params=params))["results"])


def _blocks_event_loop() -> bool:
    """A blocking call in an async node holds up the very loop that would save."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


async def _never() -> bool:
    return False

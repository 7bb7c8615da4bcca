"""The thread that a node runs in, and its case."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypedDict

from langchain_core.runnables import ensure_config

from casekeep_client.adapters.cases import CaseAddress, default_client
from casekeep_client.client import Client
from casekeep_client.langgraph.saver import CasekeepSaver
from casekeep_client.langgraph.threads import reference_of
from casekeep_client.steps import Step, Steps


class ThreadOptions(TypedDict, total=False):
    workflow: str | None
    """The workflow of each thread's case, unless the graph has a CasekeepSaver."""
    client: Client | None
    """The client to use, unless the graph has a CasekeepSaver. By default, one from the environment."""


def saver_in(configurable: Mapping[str, Any]) -> CasekeepSaver | None:
    """LangGraph hands a node its checkpointer under a key that is not public."""
    return next((each for each in configurable.values() if isinstance(each, CasekeepSaver)), None)


class RunningThread:
    def __init__(self, workflow: str | None, client: Client | None) -> None:
        self.config = ensure_config()
        configurable = self.config["configurable"]
        self.saver = saver_in(configurable)
        if self.saver:
            workflow, client = self.saver.workflow, self.saver.client
        if not workflow or "checkpoint_ns" not in configurable:
            raise TypeError(
                "A guarded call needs its thread's case. Run it in a graph, and either give it a `workflow` or "
                "compile the graph with a CasekeepSaver."
            )
        if configurable.get("thread_id") is None:
            raise TypeError("A guarded call needs its thread's case. Give the run a `thread_id` in `configurable`.")
        reference, subjects = reference_of(configurable["thread_id"]), configurable.get("casekeep_subjects") or ()
        self.address = CaseAddress(client or default_client(), workflow, reference, subjects)
        self.task: str = configurable["checkpoint_ns"]
        self.checkpoints = self.saver._node_checkpoints(self.config) if self.saver else None

    def open_case(self, first: Iterable[Step] = ()) -> Steps[str]:
        yield from first
        if not self.saver:
            return (yield from self.address.open())
        return str((yield Step(partial(self.saver.case_id, self.config), partial(self.saver.acase_id, self.config))))

"""`CasekeepSaver` beside LangGraph's `PostgresSaver`, on one PostgreSQL, with synchronous durability.

Each graph runs under both savers at once, a step of one and then a step of the other, so that whatever else the machine
is doing slows both alike.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, TypedDict
from uuid import uuid4

import psycopg
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph, add_messages
from psycopg.rows import dict_row

from benchmarks.report import Report
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver
from tests.drills.faults.running import throw_away_instance
from tests.support.database import url_of

SCHEMA = "postgres_saver_benchmark"
# The last tenth of the steps are the ones that are timed.
TIMED_FRACTION = 10
WARM_UP, STEPS = 10, 400
_SIZES = """
SELECT coalesce(sum(pg_total_relation_size(c.oid)) FILTER (WHERE n.nspname = current_schema()), 0)::bigint,
       coalesce(sum(pg_total_relation_size(c.oid)) FILTER (WHERE n.nspname = %s), 0)::bigint
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r'
"""


def _append(messages: list[Any], batches: Sequence[list[Any]]) -> list[Any]:
    return [*messages, *(message for batch in batches for message in batch)]


class Growing(TypedDict):
    step: int
    messages: Annotated[list[Any], add_messages]


class Delta(TypedDict):
    step: int
    messages: Annotated[list[Any], DeltaChannel(_append)]


class Small(TypedDict):
    step: int
    note: str


GRAPHS: dict[str, tuple[Any, Callable[[int], dict[str, Any]]]] = {
    "growing": (Growing, lambda step: {"messages": [AIMessage(_text(step, 1024))]}),
    "small": (Small, lambda step: {"note": _text(step, 2048)}),
    "delta": (Delta, lambda step: {"messages": [AIMessage(_text(step, 1024))]}),
}


def compare(report: Report, instance: Any, token: str, *, steps: int = STEPS) -> None:
    runs = measure(instance.url, token, url_of(Cluster(Home(instance.home)).django_settings()), steps)
    for graph, name in (("growing", "langgraph"), ("small", "small_graph"), ("delta", "delta_graph")):
        ours, theirs = runs[graph]["casekeep"], runs[graph]["postgres"]
        report.compare(f"{name}_bytes_vs_postgres_saver", [ours["bytes"]], [theirs["bytes"]], "MB")
        report.compare(f"{name}_step_vs_postgres_saver", ours["step_seconds"], theirs["step_seconds"])


def measure(url: str, token: str, database_url: str, steps: int) -> dict[str, dict[str, dict[str, Any]]]:
    """For each of `GRAPHS`, then for "casekeep" and "postgres": the growth in `bytes`, and late `step_seconds`.

    The growth is that of every table with its indexes, so nothing else should be writing to this Casekeep.
    """
    results = {}
    with Client(url, token) as client, psycopg.connect(database_url, autocommit=True) as connection:
        for name, (state, update) in GRAPHS.items():
            with _postgres_saver(database_url) as theirs:
                savers = {"casekeep": CasekeepSaver(client, workflow="benchmark"), "postgres": theirs}
                # A warm-up pays the one-off costs, such as each table's first pages.
                _time_steps(savers, state, update, WARM_UP)
                before = _sizes(connection)
                times = _time_steps(savers, state, update, steps)
                after = _sizes(connection)
            late = max(1, steps // TIMED_FRACTION)
            results[name] = {
                each: {"bytes": after[each] - before[each], "step_seconds": times[each][-late:]} for each in savers
            }
    return results


@contextmanager
def postgres_saver_steps(database_url: str, steps: int) -> Iterator[Callable[[], object]]:
    """Yields a function that takes the small graph's next step under `PostgresSaver`, up to `steps` times."""
    with _postgres_saver(database_url) as saver:
        run = _start(saver, *GRAPHS["small"], WARM_UP + steps)
        for _ in range(WARM_UP):
            _take_step(run)
        yield partial(_take_step, run)
        list(run)


def _start(
    saver: BaseCheckpointSaver[Any], state: Any, update: Callable[[int], dict[str, Any]], steps: int
) -> Iterator[Any]:
    builder = StateGraph(state)
    builder.add_node("work", lambda state: {"step": state["step"] + 1, **update(state["step"])})
    builder.add_edge(START, "work")
    builder.add_conditional_edges("work", lambda state: "work" if state["step"] < steps else END)
    config: RunnableConfig = {"configurable": {"thread_id": str(uuid4())}, "recursion_limit": steps + 10}
    return builder.compile(saver).stream({"step": 0}, config, stream_mode="tasks", durability="sync")


def _take_step(run: Iterator[Any]) -> None:
    # A task is announced once the step before it has been saved, so a run that waits there has nothing under way.
    next(event for event in run if "input" in event)


def _time_steps(
    savers: dict[str, BaseCheckpointSaver[Any]], state: Any, update: Callable[[int], dict[str, Any]], steps: int
) -> dict[str, list[float]]:
    runs = {name: _start(saver, state, update, steps) for name, saver in savers.items()}
    times: dict[str, list[float]] = {name: [] for name in savers}
    for _ in range(steps):
        for name, run in runs.items():
            started = time.perf_counter()
            _take_step(run)
            times[name].append(time.perf_counter() - started)
    for run in runs.values():
        list(run)
    return times


@contextmanager
def _postgres_saver(database_url: str) -> Iterator[PostgresSaver]:
    """With the settings of its own `from_conn_string`, in a schema that is dropped afterwards."""
    with psycopg.connect(database_url, autocommit=True, prepare_threshold=0, row_factory=dict_row) as connection:
        connection.execute(f"CREATE SCHEMA {SCHEMA}")
        try:
            connection.execute(f"SET search_path TO {SCHEMA}")
            saver = PostgresSaver(connection)
            saver.setup()
            yield saver
        finally:
            connection.execute(f"DROP SCHEMA {SCHEMA} CASCADE")


def _sizes(connection: psycopg.Connection[Any]) -> dict[str, int]:
    return dict(zip(("casekeep", "postgres"), connection.execute(_SIZES, [SCHEMA]).fetchall()[0], strict=True))


_RNG = random.Random(0)
_WORDS = ["".join(_RNG.choices("etaoinshrdlucmfwypvbgk", k=_RNG.randint(2, 9))) for _ in range(5000)]


def _text(seed: int, size: int) -> str:
    return " ".join(random.Random(seed).choices(_WORDS, k=size // 4))[:size]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.graphs", description=__doc__)
    parser.add_argument("--steps", type=int, default=STEPS, help=f"default: {STEPS}")
    options = parser.parse_args()
    if options.steps < 100:
        parser.error("Give at least 100 steps, so that the tables grow.")
    with throw_away_instance() as instance:
        instance.start()
        compare(Report(), instance, instance.add_agent("agent"), steps=options.steps)

"""A DBOS step, which runs in the worker's own process, beside a checkpoint, which crosses HTTP."""

import time

from dbos import DBOS


def measure(worker, database_url, *, rounds):
    """Seconds for each. The step returns as much as the checkpoint holds."""
    samples = {"dbos": [], "checkpoint": []}
    DBOS(config={"name": "steps", "system_database_url": database_url, "enable_otlp": False, "log_level": "ERROR"})

    @DBOS.step()
    def step(state):
        return state

    @DBOS.workflow()
    def steps():
        for _ in range(rounds):
            state, began = worker.state(), time.perf_counter()
            step(state)
            samples["dbos"].append(time.perf_counter() - began)
            samples["checkpoint"].append(worker.checkpoint())

    DBOS.launch()
    try:
        steps()
    finally:
        DBOS.destroy(destroy_registry=True)
    return samples

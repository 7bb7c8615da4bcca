"""Erasing a subject with few descendants and with many, by the real worker."""

import time

from benchmarks.peaks import Peak
from tests.drill.erasure import COUNTS, RUNNING, ErasureDrill
from tests.drill.running import throw_away_instance
from tests.journeys.replay import ok

WARM_UP, POLL_SECONDS, PATIENCE = 100, 0.01, 900


def measure(small, large, rounds):
    """Seconds from executing the request to its being done, at each size in turn, and the worker's peak memory."""
    samples = {"small": [], "large": []}
    with throw_away_instance() as instance:
        drill = ErasureDrill(instance.start())
        _erase(drill, WARM_UP)
        with Peak(instance.child("worker").pid) as worker:
            for _ in range(rounds):
                samples["small"].append(_erase(drill, small))
                samples["large"].append(_erase(drill, large))
    return samples | {"worker_MB": worker.megabytes}


def _erase(drill, count):
    drill.build(count)
    with drill.instance.connect() as session:
        session.autocommit = True
        # So that no run pays for writing out its seed.
        session.execute("CHECKPOINT")
        began = time.perf_counter()
        ok(drill.privacy.post(f"{drill.request}/execute", json={}))
        while session.execute(RUNNING).fetchone():
            assert time.perf_counter() < began + PATIENCE, "the erasure has stalled"
            time.sleep(POLL_SECONDS)
        seconds = time.perf_counter() - began
        assert ok(drill.privacy.get(drill.request))["status"] == "done"
        assert session.execute(COUNTS).fetchone() == (0, 0, 0)
    _empty(drill.instance)
    return seconds


def _empty(instance):
    """The tombstones of a large run would slow the next small one, and flatter the ratio."""
    with instance.connect() as session:
        # If this deadlocks with an idle job's query, the job is the one to give way.
        session.execute("SET deadlock_timeout = '1h'")
        session.execute("TRUNCATE retention_folder, retention_subject CASCADE")

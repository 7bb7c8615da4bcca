"""Erasing a subject with few descendants and with many, by the real worker."""

import time
from contextlib import suppress

from psycopg.errors import DeadlockDetected

from benchmarks.peaks import Peak
from tests.drills.faults.erasure import COUNTS, RUNNING, ErasureDrill
from tests.drills.faults.running import throw_away_instance
from tests.journeys.replay import ok
from tests.support.instance import eventually

WARM_UP, POLL_SECONDS, TIMEOUT_SECONDS = 100, 0.01, 900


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
            assert time.perf_counter() < began + TIMEOUT_SECONDS, "the erasure has stalled"
            time.sleep(POLL_SECONDS)
        seconds = time.perf_counter() - began
        assert ok(drill.privacy.get(drill.request))["status"] == "done"
        assert session.execute(COUNTS).fetchone() == (0, 0, 0)
    _empty(drill.instance)
    return seconds


def _empty(instance):
    """The tombstones of a large run would slow the next small one, and flatter the ratio."""

    def has_emptied():
        # It can deadlock with a job's query.
        with suppress(DeadlockDetected), instance.connect() as session:
            session.execute("TRUNCATE retention_folder, retention_subject CASCADE")
            return True
        return False

    eventually(has_emptied, "the tables to be emptied")

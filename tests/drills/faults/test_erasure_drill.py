import pytest

from tests.drills.faults.erasure import ErasureDrill
from tests.support.instance import eventually

BLOCKED = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
LOGGED = "SELECT sum((data->>'count')::int) FROM core_event WHERE type = 'records.destroyed'"


@pytest.mark.long
def test_an_erasure_of_many_descendants_survives_a_worker_killed_mid_batch(instance):
    drill = ErasureDrill(instance)
    drill.build(3000)

    with instance.connect() as session:
        # A batch writes the journal last, so the one that reaches this case stops with its records already emptied.
        session.execute("SELECT FROM core_stream WHERE id = %s FOR UPDATE", [max(drill.cases)])

        def kill_the_worker():
            eventually(lambda: instance.sql(BLOCKED, [session.info.backend_pid]), "a batch to be under way")
            worker = instance.child("worker")
            worker.kill()
            session.rollback()
            eventually(lambda: instance.child("worker") not in (None, worker), "a new worker")

        figures = drill.run(meanwhile=kill_the_worker)

    assert not any(figures["wrongs"].values()), figures
    # The descendants, the root, its case's task and outcome, and the request's two papers: each counted once.
    assert instance.sql(LOGGED) == [(3005,)]

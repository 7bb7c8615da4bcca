from datetime import timedelta
from uuid import UUID, uuid4

import pytest

from casekeep.integrations.graphs import saving
from retention.models import Record
from tests.support.counting import cost_of


def test_a_late_step_takes_the_few_statements_and_rows_of_an_early_one(world, monkeypatch):
    monkeypatch.setattr(saving, "ACTIVE_WITHIN", timedelta(days=1))
    checkpoints, saved = [str(uuid4())], {}

    def step():
        parent, piece = checkpoints[-1], str(uuid4())
        checkpoints.append(str(uuid4()))
        state = {"channels": {"note": {"$piece": 0}}, "state": {}, "metadata": {}, "uses": [piece]}
        reply = world.agent.post(
            "/threads/save",
            workflow="refunds",
            thread="thread-1",
            generation=saved.get("generation"),
            pieces={piece: {"value": "A note."}},
            writes={str(uuid4()): {"checkpoint": parent, "task": "work", "values": [], "uses": [piece]}},
            checkpoints={str(uuid4()): {"checkpoint": checkpoints[-1], "parent": parent, **state}},
        )
        saved.update(reply)

    _, early, *_, late = (cost_of(step) for _ in range(20))
    assert (late.statements, late.rows) == (early.statements, early.rows)
    # Two are the savepoint that stands for its transaction here.
    assert late.statements <= 9


@pytest.mark.parametrize("generation", ["another thread's", "no.such", f"{UUID(int=1)}.0"])
def test_the_thread_s_name_decides_its_case_whichever_case_the_run_names(world, generation):
    own, other = (world.agent.post("/threads/save", workflow="refunds", thread=name) for name in ("own", "other"))
    piece = str(uuid4())

    saved = world.agent.post(
        "/threads/save",
        workflow="refunds",
        thread="own",
        generation=other["generation"] if generation == "another thread's" else generation,
        starts=True,
        pieces={piece: {"value": "A note."}},
    )

    assert saved == own
    assert str(Record.objects.get(pk=piece).folder_id) == own["case"]

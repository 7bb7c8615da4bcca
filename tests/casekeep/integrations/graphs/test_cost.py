from datetime import timedelta
from uuid import uuid4

from casekeep.integrations.graphs import saving
from tests.support.counting import cost_of


def test_a_late_step_takes_the_few_statements_and_rows_of_an_early_one(world, monkeypatch):
    monkeypatch.setattr(saving, "ACTIVE_WITHIN", timedelta(days=1))
    checkpoints = [str(uuid4())]

    def step():
        parent, piece = checkpoints[-1], str(uuid4())
        checkpoints.append(str(uuid4()))
        state = {"channels": {"note": {"$piece": 0}}, "state": {}, "metadata": {}, "uses": [piece]}
        world.agent.post(
            "/threads/save",
            workflow="refunds",
            thread="thread-1",
            pieces={piece: {"value": "A note."}},
            writes={str(uuid4()): {"checkpoint": parent, "task": "work", "values": [], "uses": [piece]}},
            checkpoints={str(uuid4()): {"checkpoint": checkpoints[-1], "parent": parent, **state}},
        )

    _, early, *_, late = (cost_of(step) for _ in range(20))
    assert (late.statements, late.rows) == (early.statements, early.rows)
    # Two are the savepoint that stands for its transaction here.
    assert late.statements <= 9

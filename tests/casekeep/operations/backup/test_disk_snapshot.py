import shutil

import pytest

from casekeep.operations.embedded.home import Home
from tests.support.world import REFUND

pytestmark = pytest.mark.long


def test_a_database_put_back_from_a_snapshot_does_not_give_a_permission_twice(make_instance, tmp_path):
    instance = make_instance()
    tokens = instance.add_agent("worker"), instance.add_user("staff", "reviewer")
    agent, staff = map(instance.start().api, tokens)
    task = {"workflow": "refunds", "objective": "Refund it.", "outcomes": [{"key": "refund", "description": "Do it."}]}
    case = f"/cases/{agent.post('/cases', json=task).json()['id']}"
    lease = {"lease": agent.post(f"{case}/resume").json()["lease"]["token"]}
    proposed = agent.post(f"{case}/proposals", json=lease | REFUND | {"outcome": "refund"})
    proposal = f"/proposals/{proposed.json()['id']}"
    staff.post(f"{proposal}/approve", json={"revision": 1})
    instance.stop()
    database = Home(instance.home).database
    snapshot = shutil.copytree(database, tmp_path / "snapshot")
    assert instance.start().api(tokens[0]).post(f"{proposal}/dispatch", json=lease).json()["may_send"]
    instance.stop()

    shutil.rmtree(database)
    shutil.copytree(snapshot, database)

    again = instance.start().api(tokens[0]).post(f"{proposal}/dispatch", json=lease).json()
    assert "frozen" in {blocker["code"] for blocker in again["blockers"]}
    instance.run("verify")

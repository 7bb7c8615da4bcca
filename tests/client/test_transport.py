import asyncio
import pickle

import pytest

from casekeep_client import Blocked, Invalid, NotFound


def test_errors_are_typed_and_carry_their_remedies(casekeep, world):
    work = world.open()
    with pytest.raises(Invalid) as invalid:
        casekeep.request("POST", "/cases", {"workflow": "refunds"})
    assert list(invalid.value.errors) == ["objective"]
    with pytest.raises(NotFound):
        casekeep.request("GET", f"/attempts/{work.id}")
    with pytest.raises(Blocked) as blocked:
        casekeep.request("POST", f"{work.path}/heartbeat", {"lease": "an earlier one"})
    copy = pickle.loads(pickle.dumps(blocked.value))
    assert (copy.codes, copy.status) == ({"lease_lost"}, 409)
    assert copy.blockers[0].remedy in str(copy)


def test_one_async_client_serves_one_loop_after_another(casekeep, world):
    work = world.open()
    for _ in range(3):
        found = asyncio.run(casekeep.aio.request("GET", "/cases", params={"status": None, "limit": 1}))
        assert [case["id"] for case in found["results"]] == [work.id]

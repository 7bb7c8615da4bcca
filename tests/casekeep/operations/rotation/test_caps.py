import pytest

from tests.casekeep.operations.rotation.conftest import NEW, NEWER
from tests.cases.test_caps import PAT, PENDING, Payment, cap, capped, pay


@pytest.mark.parametrize("per", ["subject", "data_subject"])
def test_a_cap_sums_what_was_spent_under_every_key(world, keys, per):
    capped(world, cap(per=per))
    pay(world, "40.00", subject="order")
    world.request("erasure", PAT)
    world.run("propagation")
    keys.rotate(NEW)
    pay(world, "41.00", subject="order")
    keys.rotate(NEWER)

    assert Payment(world, "19.01", subject="order").blockers() == PENDING
    Payment(world, "19.00", subject="order").send()

"""A guard never clears a blocker on evidence by itself, and its worker always can."""

from casekeep_client import Blocked
from tests.client.conftest import opened, raised
from tests.support.world import Work


def test_the_guards_own_reads_do_not_count_as_having_read_a_correction(casekeep, world, shop, unreviewed):
    with opened(casekeep) as case:
        note = Work(world, case.id, world.agent).record("Send it to 1 Old Street.")
        case.checkpoint("assessed")
        new = world.reviewer.post(f"/records/{note['id']}/correct", content="Send it to 2 New Road.", reason="Moved.")
        for _ in ("before a routine checkpoint", "after it"):
            [blocker] = raised(Blocked, shop.guarded(case), "order-1", 40).blockers
            assert blocker.code == "record_corrected" and new["id"] in blocker.remedy
            case.checkpoint("assessed")
        case.read()
        case.checkpoint("assessed")
        assert shop.guarded(case)("order-1", 40).called


def test_a_changed_source_stands_until_it_is_dropped(casekeep, world, shop, unreviewed):
    with opened(casekeep) as case:
        case.checkpoint("assessed", sources=[{"uri": "crm://a", "version": "1"}])
        world.source.post("/sources", uri="crm://a", version="2")
        case.checkpoint("assessed", sources=[{"uri": "crm://b", "version": "1"}])
        assert raised(Blocked, shop.guarded(case), "order-1", 40).codes == {"source_changed"}
        case.checkpoint("assessed", drop_sources=[{"uri": "crm://a", "reason": "It is another order's."}])
        assert shop.guarded(case)("order-1", 40).called

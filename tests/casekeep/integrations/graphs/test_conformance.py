import asyncio
from concurrent.futures import ThreadPoolExecutor

from langgraph.checkpoint.conformance import checkpointer_test, validate


def test_the_saver_passes_the_whole_conformance_suite(saver):
    @checkpointer_test(name="CasekeepSaver")
    async def registered():
        yield saver

    # In a thread of its own, since a browser test may have left an event loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        results = pool.submit(asyncio.run, validate(registered)).result().results.values()
    assert [failure for result in results for failure in result.failures] == []
    assert sum(result.tests_passed for result in results) == 81

"""A graph writes no checkpoint of its case, so its program takes a correction in for it."""

from tests.client.guarded_tools.conftest import agent, answers, waiting


def test_a_thread_waits_for_a_correction_to_be_taken_in_and_then_goes_on(thread_of, shop, world):
    thread = thread_of(agent([shop.tool()]))
    thread.approve(*waiting(thread.ask()))
    note = thread.case.record("The lamp is blue.")
    world.reviewer.post(f"/records/{note['id']}/correct", content="The lamp is green.", reason="Misread.")
    [wait] = waiting(thread.resume())
    assert (wait["for"], wait["blockers"][0]["code"], shop.paid()) == ("unblocking", "record_corrected", [])

    with thread.saver.client.case(id=thread.case.id) as case:
        assert [each["content"] for each in case.record.raw["context"]] == ["The lamp is green."]
        case.checkpoint("refreshed")
    assert [answer.status for answer in answers(thread.resume())] == ["success"]

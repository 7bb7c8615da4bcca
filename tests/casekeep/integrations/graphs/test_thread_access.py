"""What a thread's own quick way to its case must not miss, and what its state may hold."""

import pytest

from casekeep_client import Forbidden, Invalid
from retention.models import Folder
from tests.casekeep.integrations.graphs.graphs import box, chat, say, thread

KEY_ID = "AKIA" + "IOSFODNN7EXAMPLE"
LINK = (
    "https://receipts.s3.amazonaws.com/lamp.pdf?X-Amz-Algorithm=AWS4-HMAC-SHA256"
    f"&X-Amz-Credential={KEY_ID}%2F20300101%2Fus-east-1%2Fs3%2Faws4_request&X-Amz-Date=20300101T000000Z"
    f"&X-Amz-Expires=3600&X-Amz-SignedHeaders=host&X-Amz-Signature={'0a' * 32}"
)


def test_any_spelling_of_the_workflow_finds_the_thread(world, saver, new_saver):
    chat(saver).invoke({"messages": [("user", "one")]}, thread() | {"metadata": {"run_id": "run-1"}})
    respelled = new_saver(world.add_agent(workflows=["refunds"]), workflow="Refunds")
    assert say(chat(respelled), "two", thread())[::2] == ["one", "two"]
    assert say(chat(respelled), "new", thread("new")) == ["new", "You said: new"]
    before = len(list(saver.list(thread())))
    respelled.delete_for_runs(["run-1"])
    assert len(list(saver.list(thread()))) < before


def test_a_cases_own_provider_limit_holds_for_its_thread(saver):
    say(chat(saver), "one", thread())
    Folder.objects.filter(pk=saver.case_id(thread())).update(providers=["another"])
    with pytest.raises(Forbidden):
        saver.get_tuple(thread())


def test_a_presigned_link_is_kept_wherever_it_falls_in_the_state(saver, new_saver):
    values = [LINK, {"files": [LINK] * 40}, f"See {LINK} for it. " * 6000, LINK.encode()]
    for number, value in enumerate(values):
        box(saver).invoke({"value": value}, thread(number))
        assert box(new_saver()).get_state(thread(number)).values["value"] == value
    with pytest.raises(Invalid, match="credential"):
        box(saver).invoke({"value": f"aws_access_key_id = {KEY_ID}"}, thread())

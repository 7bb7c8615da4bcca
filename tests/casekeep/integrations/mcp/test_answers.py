from tests.casekeep.integrations.mcp.test_official_client import connected


def test_a_model_asks_answers_and_withdraws(world, live_server):
    case = world.open()
    proposal = case.propose()
    theirs = world.reviewer.post(f"{case.path}/questions", text="Is there a photo?")
    with connected(live_server.url, world.agent, "auto") as host:
        assert [each["id"] for each in host.call("read_case", case_id=case.id)["questions"]] == [theirs["id"]]
        assert host.call("answer_question", question_id=theirs["id"], text="No.")["status"] == "answered"
        ours = host.call("ask_question", case_id=case.id, text="Go on without one?", choices=["Yes", "No"])
        world.reviewer.post(f"/questions/{ours['id']}/answer", text="No")
        assert host.call("read_question", question_id=ours["id"])["answer"] == "No"
        assert host.call("withdraw_proposal", proposal_id=proposal["id"], lease=case.lease)["status"] == "withdrawn"

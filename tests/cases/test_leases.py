def test_a_held_lease_makes_others_wait_and_a_takeover_fences_it(world):
    case = world.open()
    old = case.lease
    waiting = case.resume(world.substitute)
    assert (waiting["verdict"], waiting.blockers, waiting["lease"]) == ("wait", {"lease_held"}, None)
    world.substitute.post(f"{case.path}/heartbeat", 409, lease=old)
    assert case.resume(world.substitute, takeover=True)["verdict"] == "continue"
    assert world.agent.post(f"{case.path}/checkpoints", 409, lease=old, state="x").blockers == {"lease_lost"}


def test_resuming_again_fences_the_same_agents_earlier_process(world):
    case = world.open()
    old = case.lease
    case.resume()
    world.agent.post(f"{case.path}/heartbeat", 409, lease=old)


def test_a_lease_renews_on_use_and_lapses_without_it(world):
    case = world.open()
    proposal = case.approved()
    for _ in range(2):
        world.wait(minutes=4)
        case.leased("heartbeat")
    world.wait(minutes=5)
    assert case.dispatch(proposal, 409).blockers == {"lease_lost"}
    assert case.resume(world.substitute)["lease"]


def test_an_agent_cannot_take_over_from_a_person(world):
    case = world.open()
    assert case.resume(world.reviewer, takeover=True)["lease"]
    assert case.resume(world.agent, takeover=True).blockers == {"lease_held"}


def test_an_actor_who_is_not_entitled_gets_no_content_and_no_lease(world):
    case = world.open()
    stranger = world.add_agent(workflows=["other"])
    reply = case.resume(stranger)
    assert (reply["verdict"], reply.blockers, reply["lease"], reply["case"]) == ("refuse", {"not_entitled"}, None, None)
    assert stranger.get("/cases")["results"] == []
    stranger.post("/cases", 403, workflow="refunds", objective="Mine.")


def test_content_goes_only_to_the_providers_that_the_workflow_lists(world):
    allowed, other = world.add_agent(provider="acme"), world.add_agent(provider="other")
    case = world.open(by=allowed)
    record = case.record()
    world.policy(providers=["acme"])
    for agent in (other, world.agent):
        reply = case.resume(agent, provider="acme")
        assert (reply.blockers, reply["case"]) == ({"provider_not_allowed"}, None)
        for path in (case.path, f"{case.path}/checkpoints", f"/records/{record['id']}"):
            assert agent.get(path, 403)["code"] == "provider_not_allowed"
        assert agent.get("/cases?q=lamp")["results"] == []
    assert case.resume(allowed, provider="other")["verdict"] == "refuse"
    assert case.resume(allowed)["verdict"] == "continue"
    assert case.read(world.reviewer)["objective"]

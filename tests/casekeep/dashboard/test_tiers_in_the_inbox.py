def test_the_tier_of_a_proposal_says_whether_it_needs_two_approvals(world, client):
    tiers = [{"up_to": {"amount": "50.00", "currency": "USD"}, "approvals": 1}]
    world.policy(actions={"refund": {"approvals": 2, "tiers": tiers}})
    for amount in ("40.00", "400.00"):
        world.open().propose(subject=amount, amount=amount)
    client.force_login(world.reviewer.actor)
    assert client.get("/inbox/").text.count("Needs two approvals") == 1

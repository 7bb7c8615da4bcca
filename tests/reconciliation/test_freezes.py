def test_a_freeze_stops_dispatch_until_it_is_lifted_and_lists_what_it_could_not_recall(world):
    held, case = world.open().sent(subject="order-2"), world.open()
    proposal = case.approved()
    freeze = world.admin.post("/freezes", reason="An incident.")
    assert freeze["unrecalled"] == [held["id"]]
    assert case.dispatch(proposal, 409).blockers == {"frozen"}
    assert case.report(held, "accepted")["status"] == "acknowledged"
    assert [each["id"] for each in world.admin.get("/freezes")["results"]] == [freeze["id"]]

    world.admin.post(f"/freezes/{freeze['id']}/lift", reason="It is over.")
    assert world.admin.get("/freezes")["results"] == []
    case.dispatch(proposal)


def test_a_freeze_of_one_destination_leaves_the_others_working(world):
    case = world.open()
    proposal = case.approved()
    assert "destination" in world.admin.post("/freezes", 400, reason="Odd.", destination="paymnets")["errors"]
    world.admin.post("/freezes", reason="Odd.", destination="payments")
    assert case.dispatch(proposal, 409).blockers == {"frozen"}
    assert world.open().sent(destination="mail")["may_send"]

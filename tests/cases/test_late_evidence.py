"""Evidence that comes after the case has moved on."""


def test_an_outcome_that_succeeded_while_dropped_comes_back_done(world):
    case = world.open()
    proposal = case.approved()
    attempt = case.report(case.dispatch(proposal), "rejected")
    case.amend(outcomes=[])
    world.verify(attempt, True)
    world.resolve(attempt, "succeeded")

    case.amend(outcomes=[{"key": "refund", "description": "Do the refund."}])

    assert case.dispatch(proposal, 409).blockers == {"effect_done"}
    assert case.outcome()["status"] == "done"


def test_a_late_answer_to_a_read_does_not_finish_the_write_that_replaced_it(world):
    world.policy(actions={"lookup": {"kind": "read"}})
    case = world.open()
    read = case.dispatch(case.propose(action="lookup", amount=None, currency=None))
    world.wait(seconds=61)
    case.approved()

    assert len(case.report(read, "accepted")["receipts"]) == 1
    assert (case.outcome()["status"], case.outcome()["next"]) == ("open", "dispatch")


def test_an_unanswered_transmission_reported_after_a_rejection_is_a_dispute(world):
    case = world.open()
    proposal = case.approved()
    attempt = case.report(case.dispatch(proposal), "rejected")

    assert case.report(attempt, "no_response")["status"] == "disputed"
    assert case.dispatch(proposal, 409).blockers == {"effect_disputed"}

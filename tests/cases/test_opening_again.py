"""Opening a known reference gives the same case, and drops nothing that protects someone."""

from datetime import datetime

import pytest

from tests.compatibility.test_stored import run

PAT, SAM = "email:pat@example.com", "email:sam@example.com"


def usd(amount):
    return {"amount": amount, "currency": "USD"}


def again(world, expect=200, **fields):
    return world.agent.post("/cases", expect, workflow="refunds", reference="T-1", objective="Again.", **fields)


@pytest.mark.parametrize("closed", [False, True])
def test_its_subjects_are_added_so_that_an_erasure_reaches_it(world, closed):
    case = world.open(reference="T-1", subjects=[SAM])
    case.record("pats-own-words")
    if closed:
        world.agent.post(f"{case.path}/close", disposition="Done.")
    for _ in range(2):
        assert again(world, subjects=[PAT, SAM])["id"] == case.id
    assert case.read()["subjects"] == [SAM, PAT] and case.events().count("case.subjects_added") == 1
    world.request("erasure", PAT)
    world.run("propagation")
    assert "pats-own-words" not in run("dump_text")


def test_a_budget_only_tightens(world):
    case = world.open(reference="T-1")
    proposal = case.approved()
    for asked, kept in (("100.00", "100.00"), ("30.00", "30.00"), ("500.00", "30.00")):
        again(world, budget=usd(asked))
        assert case.read()["budget"]["amount"] == kept
    assert case.dispatch(proposal, 409).blockers == {"over_limit"}
    assert list(again(world, 400, budget={"amount": "1.00", "currency": "EUR"})["errors"]) == ["budget"]


def test_a_deadline_only_tightens(world):
    soon, later = world.later(hours=1), world.later(hours=2)
    case = world.open(reference="T-1", deadline=later)
    for deadline in (soon, later):
        again(world, deadline=deadline)
        assert datetime.fromisoformat(case.read()["deadline"]) == datetime.fromisoformat(soon)


def test_a_worker_that_starts_over_does_not_undo_a_persons_wider_budget(world):
    case = world.open(reference="T-1", budget=usd("100"))
    case.amend(budget=usd("200.00"))
    again(world, budget=usd("100.00"))
    assert case.read()["budget"]["amount"] == "200.00"
    again(world, budget=usd("50.00"))
    assert case.read()["budget"]["amount"] == "50.00"


@pytest.mark.parametrize("other", [{"environment": "staging"}, {"target": "shop://2"}, {"purposes": ["legal"]}])
def test_a_setting_that_cannot_change_is_refused_if_it_differs(world, other):
    settings = {"environment": "production", "target": "shop://1", "purposes": ["support"]}
    case = world.open(reference="T-1", **settings)
    assert again(world, **settings)["id"] == again(world)["id"] == case.id
    assert list(again(world, 400, **settings | other, subjects=[PAT])["errors"]) == list(other)
    assert case.read()["subjects"] == []


def test_a_case_is_not_owned_by_an_operator_who_could_not_decide_it(world):
    operator = world.add_person(workflows=["payroll"])
    agent = world.add_agent(operator=operator.actor)
    assert world.open(by=agent).read()["owner"] is None
    assert world.open(by=agent, workflow="payroll").read()["owner"] == operator.actor.name

"""Simulation and dispatch agree, on random policies and random work."""

from collections import Counter
from decimal import Decimal
from random import Random

import pytest

from cases.models import Workflow
from cases.queries.past_proposals import History
from cases.queries.simulation import replay
from cases.rules.policy import Policy
from cases.rules.simulation import TrialEffect, judge_alone
from core.db import clock
from retention.queries.access import Reader
from tests.support.simulation import usd

ACTIONS = ["refund", "Refund", "refund_partial", "credit"]
CONDITIONS = ["amount < 30", "arguments.reason == 'damaged'", "subject == 'order-1'", "agent == 'agent'"]
STOPS = {"action_prohibited", "over_limit", "over_cap"}


def some_tier(random):
    fits = random.choice([{"up_to"}, {"up_to"}, {"when"}, {"up_to", "when"}])
    tier = {"up_to": usd(random.choice([20, 50, 80])), "when": random.choice(CONDITIONS)}
    return {name: tier[name] for name in fits} | {"approvals": random.choice([0, 0, 0, 1, 2])}


def some_rule(random):
    extra = random.choice([{}] * 6 + [{"limit": usd(60)}, {"prohibited": True}, {"kind": "read"}])
    tiers = [some_tier(random) for _ in range(random.randrange(3))]
    return {"approvals": random.choice([0, 0, 0, 1, 2]), "tiers": tiers} | extra


def some_cap(random):
    return {
        "per": random.choice(["subject", "data_subject", "agent", "case", "workflow"]),
        "actions": random.choice([None, ["refund*"]]),
        "window": random.choice(["PT30M", "P1D"]),
        "then": random.choice(["approve", "block"]),
    } | random.choice([{"amount": usd(100)}, {"count": 2}])


def some_effect(random):
    money = {"amount": f"{random.choice([5, 20, 49, 50, 51, 90])}.00", "currency": random.choice(["USD"] * 7 + ["EUR"])}
    return {
        "action": random.choice(ACTIONS),
        "subject": f"order-{random.randrange(3)}",
        "destination": "payments",
        "arguments": random.choice([{}, {"reason": "damaged"}, {"reason": "damaged"}, {"reason": "late"}]),
    } | (money if random.random() < 0.9 else {"amount": None, "currency": None})


def dispatch_once(world, case, outcome, effect, random):
    """What the gate made of an effect. It is then sent if it can be, and settled, so that it holds no slot."""
    proposal = case.propose(outcome, **effect)
    reply = case.worker.call("POST", f"/proposals/{proposal['id']}/dispatch", {"lease": case.lease})
    assert reply.code == 201 or reply.blockers <= {*STOPS, "approval_pending"}, reply
    route = "automatic" if reply.code == 201 else "blocked" if reply.blockers & STOPS else "needs_person"
    if route == "needs_person" and random.random() < 0.5:
        for reviewer in (world.reviewer, world.second):
            world.approve(proposal, by=reviewer)
        reply = case.dispatch(proposal)
    if reply.code == 201 and random.random() < 0.25:
        case.report(reply, "rejected")
    elif reply.code == 201:
        world.verify(reply, True)
    return route, proposal["approvals_needed"]


def test_a_replay_gives_each_proposal_the_answer_that_dispatch_gave(world):
    world.second, seen = world.add_person(), Counter()
    for seed in range(10):
        random, name, real = Random(seed), f"workflow-{seed}", []
        caps = [some_cap(random) for _ in range(seed % 3)]
        rules = {"actions": {"refund": some_rule(random)}, "patterns": [{"match": "refund_*", **some_rule(random)}]}
        world.policy(name, **rules, default=some_rule(random), caps=caps)
        for _ in range(3):
            worker = random.choice([world.agent, world.substitute])
            subjects = random.choice([[], ["customer:1"], ["customer:1"], ["customer:1", "customer:2"]])
            case = world.open(*"abc", workflow=name, by=worker, subjects=subjects)
            for outcome in "abc":
                effect = some_effect(random)
                # No two are the same, so none is stopped as a repeat.
                effect["arguments"] |= {"number": f"{seed}.{len(real)}."}
                real.append(dispatch_once(world, case, outcome, effect, random))
                if not caps:
                    alone = world.admin.post(
                        f"/workflows/{name}/simulate", effect=effect | {"agent": worker.actor.name}
                    )
                    assert (alone["route"], alone["approvals"]) == real[-1], (seed, effect)
            world.wait(minutes=random.choice([0, 40]))
        policy = Workflow.objects.get(name=name).policy
        rows = list(replay(History(Reader(world.manager.actor, clock.now()), name), policy, in_force=policy))
        assert [(row.judgement.route, row.judgement.approvals) for row in rows] == real, seed
        seen.update((row.judgement.route, "The cap" in row.judgement.because) for row in rows)
    assert len(seen) == 5, f"some route was never taken, with or without a cap: {seen}"


@pytest.mark.parametrize(
    "doubt",
    [{"amount": None, "currency": None}, {"currency": "EUR"}, {"arguments": {}}, {"arguments": []}],
    ids=["no amount", "another currency", "a missing argument", "arguments of another type"],
)
def test_doubt_never_lowers_the_approvals_needed(doubt):
    random, raised = Random(1), 0
    for _ in range(400):
        caps = [some_cap(random) for _ in range(random.randrange(2))]
        policy = Policy.model_validate({"default": some_rule(random), "caps": caps})
        clear = some_effect(random) | {"amount": Decimal(random.randrange(100)), "currency": "USD", "agent": "agent"}
        clear["arguments"] = {"reason": random.choice(["damaged", "late"])}
        before, after = (judge_alone(policy, TrialEffect(**fields)) for fields in (clear, clear | doubt))
        assert after.approvals >= before.approvals, (policy, clear)
        assert after.route == "blocked" or before.route != "blocked", (policy, clear)
        raised += after.approvals > before.approvals
    assert raised

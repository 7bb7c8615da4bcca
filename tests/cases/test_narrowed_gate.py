"""The gate says the same of an outcome whether it reads that one alone or the whole case."""

from random import Random

from cases.models import Conflict
from cases.queries import cases
from cases.queries.case_state import CaseState
from tests.support.world import REFUND

KEYS = ["a", "b", "c", "d", "e", "f"]
ACTIONS = {"refund": {"approvals": 0, "undo": "recharge"}, "recharge": {"approvals": 0}, "credit": {}}
CAP = {"per": "case", "window": "P1D", "count": 3, "then": "block"}


def judgement(state, key):
    ruling = state.ruling()
    return ruling.outcome(key), ruling.against_dispatch(key), ruling.shown_with(key), ruling.next_for(key)


def compare(case):
    """Returns the codes of the blockers that were compared."""
    row, now = cases.load_unchecked_with_time(case.id)
    whole, codes = CaseState(row, now), set()
    for history in whole.histories.values():
        key, proposal = history.outcome.key, history.proposal
        expected = judgement(whole, key)
        assert judgement(CaseState(row, now, among=proposal.pk if proposal else key), key) == expected
        codes.update(blocker.code for blocker in expected[1])
    return codes


class Walk:
    """Random steps in one case. Any of them may be turned away."""

    def __init__(self, world, seed):
        self.world, self.random = world, Random(seed)
        self.subjects, self.done = [f"order-{seed}-{number}" for number in range(2)], {}
        after = {key: [each for each in KEYS[:at] if self.random.random() < 0.2] for at, key in enumerate(KEYS)}
        outcomes = [{"key": key, "description": "Do it.", "after": keys} for key, keys in after.items()]
        self.case = world.open(
            outcomes=outcomes, budget={"amount": self.random.choice(["80", "500"]), "currency": "USD"}
        )

    def post(self, path, **body):
        return self.case.worker.call("POST", path, {"lease": self.case.lease, **body})

    def propose(self):
        random = self.random
        key = random.choice([key for key in KEYS if key not in self.done] or KEYS)
        effect = REFUND | {
            "action": random.choice(["refund"] * 4 + ["credit"]),
            "subject": random.choice(self.subjects),
        }
        if self.done and random.random() < 0.4:
            first = random.choice(list(self.done))
            effect |= {"action": "recharge", "undoes": first, "subject": self.done[first]}
        return self.post(f"{self.case.path}/proposals", outcome=key, **effect)

    def send(self):
        proposal = self.propose()
        if proposal.code > 201 or (attempt := self.post(f"/proposals/{proposal['id']}/dispatch")).code != 201:
            return
        result = self.random.choice(["found"] * 4 + ["rejected", "no_response"])
        if result == "found":
            self.world.verify(attempt, True)
            self.done[proposal["outcome"]] = proposal["subject"]
        else:
            self.case.report(attempt, result)

    def refuse(self):
        if (proposal := self.propose()).code == 201:
            self.world.refuse(proposal)

    def doubt(self):
        named = self.random.sample([*KEYS, "mistyped"], 2)
        self.post(f"{self.case.path}/checkpoints", state="working", conflicts=[{"text": str(named), "outcomes": named}])

    def wait(self):
        until = self.world.later(days=1)
        self.post(f"{self.case.path}/waits", description="The bank.", until=until, outcome=self.random.choice(KEYS))


def test_the_narrowed_gate_agrees_with_the_whole_case_after_random_steps(world):
    world.policy(actions=ACTIONS, caps=[CAP])
    seen = set()
    for seed in range(5):
        walk = Walk(world, seed)
        for moves in (["send"], ["send", "propose"], ["send", "propose", "refuse", "doubt", "wait"]):
            for move in walk.random.choices(moves, k=4):
                getattr(walk, move)()
            seen |= compare(walk.case)

    assert seen >= {"approval_pending", "budget_spent", "conflict_open", "dependency_pending", "effect_done"}
    assert seen >= {"effect_unknown", "over_cap", "refused", "waiting"}


def test_they_agree_on_repeats_of_what_was_undone_even_once_the_policy_names_no_undo(world):
    world.policy(actions=ACTIONS)
    case = world.open(*KEYS)
    for key, fields in {"a": {}, "b": {"action": "recharge", "undoes": "a"}, "c": {}}.items():
        proposal = case.propose(key, **fields)
        compare(case)
        world.verify(case.dispatch(proposal), True)
    case.propose("d", action="recharge", undoes="c")
    case.propose("e")
    compare(case)

    world.policy(actions={"refund": {"approvals": 0}})
    assert "action_prohibited" in compare(case)


def test_a_conflict_that_names_no_outcome_of_the_case_stops_a_dispatch(world):
    case = world.open("refund", "notify")
    proposal = case.approved()
    case.checkpoint(conflicts=[{"text": "The logs disagree.", "outcomes": ["notify"]}])
    assert "conflict_open" in compare(case)

    Conflict.objects.update(outcomes=["notfiy"])
    compare(case)
    assert case.dispatch(proposal, 409).blockers == {"conflict_open"}

"""An automatic effect under one rule, under 50 rules and 3 caps, and with ten times the history in those caps."""

import argparse
import random

from benchmarks.bulk_cases import multiply
from benchmarks.calls import WARM_UP, Caller, Worker
from benchmarks.pages import database_of
from benchmarks.report import Report
from benchmarks.web import web_server
from tests.drills.faults.running import throw_away_instance

HISTORY, ROUNDS = 1000, 300
ONE_RULE = {"actions": {"refund": {"approvals": 0}}}
# Each workflow's share of the history.
SHARES = {"short": 1, "long": 10}


def _usd(amount):
    return {"amount": f"{amount}.00", "currency": "USD"}


def large_policy():
    """A refund matches only the last pattern, and fits only that rule's second tier, which has a condition."""

    def rule(number):
        when = f"destination == 'shop' && subject.startsWith('order-') && amount < {100 + number}.0"
        return {"tiers": [{"up_to": _usd(5), "approvals": 0}, {"up_to": _usd(50), "when": when, "approvals": 0}]}

    matches = [*(f"group_{number}_*" for number in range(24)), "refun*"]
    # The window holds all the copied history, and no limit is ever reached.
    cap = {"window": "P60D", "amount": _usd(10**9), "then": "block"}
    return {
        "actions": {f"action_{number}": rule(number) for number in range(25)},
        "patterns": [{"match": match, **rule(number)} for number, match in enumerate(matches, start=25)],
        "caps": [cap | {"per": per} for per in ("data_subject", "agent", "workflow")],
    }


def compare(report, *, history=HISTORY, rounds=ROUNDS):
    """Every round makes one effect in each workflow, in a new order."""
    with throw_away_instance() as instance, database_of(instance) as url:
        agent, admin = instance.add_agent("agent"), instance.add_user("admin", "admin")
        with web_server(instance.env) as port:
            worker = Worker(Caller(port, agent), reviewer=None, opens_case=False)
            for workflow in ("plain", *SHARES):
                Caller(port, admin).put(f"workflows/{workflow}", ONE_RULE)
                for _ in range(SHARES.get(workflow, 0)):
                    worker.effect(workflow=workflow)
        multiply(url, history * sum(SHARES.values()))
        with web_server(instance.env) as port:
            for workflow in SHARES:
                Caller(port, admin).put(f"workflows/{workflow}", large_policy())
            counted = instance.sql("SELECT count(*) FROM cases_capcharge WHERE per = 'workflow' GROUP BY meter")
            assert sorted(counted) == [(history * share,) for share in SHARES.values()], counted
            worker = Worker(Caller(port, agent), reviewer=None, opens_case=False)
            seconds, rng = {workflow: [] for workflow in ("plain", *SHARES)}, random.Random(1)
            for _ in range(WARM_UP + rounds):
                for workflow in rng.sample(list(seconds), len(seconds)):
                    seconds[workflow].append(worker.effect(workflow=workflow))
    plain, short, long = (samples[WARM_UP:] for samples in seconds.values())
    report.compare("large_policy_vs_one_rule", short, plain)
    report.compare("cap_history_at_10x", long, short)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.policy", description=__doc__)
    parser.add_argument("--history", type=int, default=HISTORY, help=f"effects in the caps' window; default: {HISTORY}")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help=f"default: {ROUNDS}")
    options = parser.parse_args()
    if options.history < 2 or options.rounds < 1:
        parser.error("Give a history of at least 2, and at least 1 round.")
    compare(Report(), **vars(options))
